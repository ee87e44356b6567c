// Package logfile is the log's format on disk: files, frames and the layout of
// a data directory. It serves the running log and the offline tools alike.
//
// A file is a header and then frames. Integers are little-endian, and every
// checksum is CRC-32C.
//
//	header  | magic 8 | version 2 | kind 2 | salt 4 | base 8 | checksum 4 |
//	frame   | length 4 | count 4 | seq 8 | synced 8 | body checksum 4 | head checksum 4 | body |
//	body    | uvarint size | batch | ...    count times, length bytes in all
//
// The head has its own checksum, so a flipped bit in a length cannot imitate a
// short tail. That checksum starts from the file's random salt and the frame's
// offset, so a frame is valid in one place only: neither stale blocks nor a
// user's value that looks like a frame can pass for one.
//
// A frame with no batches is a mark. In a log it is there for its synced
// offset, which shows that the frames before it are durable. In a snapshot it is the end.
// docs/format.md has the details.
package logfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
)

const (
	// Version is the format that this build writes, and the newest that it reads.
	Version = 1
	// HeaderSize is the offset of a file's first frame. The header has the same
	// layout in every version.
	HeaderSize = 28

	magic = "\x89latlng\n"
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Kind says what a file holds.
type Kind uint16

// The kinds of file. A backup is a snapshot.
const (
	Log      Kind = 1
	Snapshot Kind = 2
)

func (k Kind) String() string {
	if k == Snapshot {
		return "snapshot"
	}
	return "log"
}

// ErrNewerFormat is wrapped by the error for an intact file of a later version.
var ErrNewerFormat = errors.New("written by a newer latlng")

// DamageError says where a file stops being trustworthy.
type DamageError struct {
	Path   string
	Offset int64
	Reason string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is corrupt at offset %d: %s", e.Path, e.Offset, e.Reason)
}

// Header is the start of a file.
type Header struct {
	Kind Kind
	// Base is the last batch before a log, or the last that a snapshot covers.
	Base uint64
	salt uint32
}

// NewHeader returns the header of a new file.
func NewHeader(kind Kind, base uint64) Header {
	return Header{Kind: kind, Base: base, salt: rand.Uint32()}
}

// Bytes encodes the header.
func (h Header) Bytes() []byte {
	b := append(make([]byte, 0, HeaderSize), magic...)
	b = le.AppendUint16(b, Version)
	b = le.AppendUint16(b, uint16(h.Kind))
	b = le.AppendUint32(b, h.salt)
	b = le.AppendUint64(b, h.Base)
	return le.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

func parseHeader(path string, b []byte) (Header, error) {
	damage := func(reason string) (Header, error) { return Header{}, &DamageError{path, 0, reason} }
	if len(b) < HeaderSize {
		return damage("the header is cut short")
	}
	if string(b[:len(magic)]) != magic {
		return damage("it does not start like a latlng file")
	}
	version, intact := le.Uint16(b[8:]), le.Uint32(b[24:]) == crc32.Checksum(b[:24], castagnoli)
	h := Header{Kind: Kind(le.Uint16(b[10:])), salt: le.Uint32(b[12:]), Base: le.Uint64(b[16:])}
	switch {
	case version > Version && intact:
		return Header{}, fmt.Errorf("%s: %w: it has format version %d, and this build reads up to version %d",
			path, ErrNewerFormat, version, Version)
	case version > Version:
		return damage(fmt.Sprintf("the header fails its checksum and names format version %d, newer than this build's", version))
	case !intact:
		return damage("the header fails its checksum")
	case version == 0 || h.Kind != Log && h.Kind != Snapshot:
		return damage("the header names no known version or kind")
	}
	return h, nil
}
