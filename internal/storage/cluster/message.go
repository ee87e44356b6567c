package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"latlng/internal/storage/logfile"
)

// A message of the stream, with little-endian integers:
//
//	| version 1 | kind 1 | part 4 | epoch 8 | base 8 | previous 4 | body | checksum 4 |
//
// The checksum is CRC-32C of all before it. Previous is the checksum of the message before, so a
// reader notices if the stream is no longer the one that it has been reading.
type message struct {
	kind     kind
	part     uint32 // counts the messages of a group, from 0
	epoch    uint64 // the position of the fence that began the term
	base     uint64 // the last batch before this message's group
	previous uint32
	body     []byte
}

type kind byte

const (
	// kindFence begins a term, and voids a group that lacks its end. Its body names the leader.
	kindFence kind = 1
	// A group is batches, each after its size as a uvarint. It is cut anywhere into parts, of which
	// the last is kindGroupEnd and the others are kindGroupPart.
	kindGroupPart kind = 2
	kindGroupEnd  kind = 3
	// kindSnapshot commits a snapshot, which its body describes in JSON.
	kindSnapshot kind = 4
)

const (
	formatVersion = 1
	headSize      = 26
	checksumSize  = 4
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errDamaged = errors.New("it fails its checksum")
)

func (m message) appendTo(dst []byte) []byte {
	start := len(dst)
	dst = le.AppendUint32(append(dst, formatVersion, byte(m.kind)), m.part)
	dst = le.AppendUint64(le.AppendUint64(dst, m.epoch), m.base)
	dst = append(le.AppendUint32(dst, m.previous), m.body...)
	return le.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
}

func checksumOf(encoded []byte) uint32 { return le.Uint32(encoded[len(encoded)-checksumSize:]) }

func parseMessage(b []byte) (message, error) {
	end := len(b) - checksumSize
	if end < headSize || crc32.Checksum(b[:end], castagnoli) != checksumOf(b) {
		return message{}, errDamaged
	}
	m := message{kind(b[1]), le.Uint32(b[2:]), le.Uint64(b[6:]), le.Uint64(b[14:]), le.Uint32(b[22:]), b[headSize:end]}
	if b[0] != formatVersion || m.kind < kindFence || m.kind > kindSnapshot {
		return message{}, fmt.Errorf("%w: it has version %d and kind %d", logfile.ErrNewerFormat, b[0], m.kind)
	}
	return m, nil
}

// A mark is a place in the stream, just after a message. The zero value is its start.
type mark struct {
	Position uint64 `json:"position"` // JetStream's sequence of that message
	Checksum uint32 `json:"checksum"`
	Bytes    int64  `json:"bytes"` // of every message so far, trimmed or not
}

func (m mark) after(encoded []byte) mark {
	return mark{m.Position + 1, checksumOf(encoded), m.Bytes + int64(len(encoded))}
}

func appendBatch(group, batch []byte) []byte {
	return append(binary.AppendUvarint(group, uint64(len(batch))), batch...)
}

// eachBatch visits the batches of a group that follows batch base.
func eachBatch(group []byte, base uint64, visit logfile.Visit) error {
	for seq := base + 1; len(group) > 0; seq++ {
		size, n := binary.Uvarint(group)
		if n <= 0 || size > uint64(len(group)-n) {
			return errors.New("a batch overruns its group")
		}
		end := n + int(size)
		if err := visit(seq, group[n:end:end]); err != nil {
			return err
		}
		group = group[end:]
	}
	return nil
}
