package track

import (
	"encoding/binary"
	"errors"
	"slices"
)

// ErrMalformed says that stored chunks cannot be a part of their track.
var ErrMalformed = errors.New("malformed chunks")

// A Part is consecutive chunks of a track, as a snapshot file holds them.
type Part struct {
	// Left is the number of the track's chunks that are in this part and in those after it.
	Left int
	// Index has an entry for each chunk, with its first and last times as int64s, the south, west, north
	// and east of its box as int32s, and its size as a uint16.
	Index []byte
	Data  []byte // the chunks, end to end
}

const (
	entryBytes = 34
	// partChunks bounds what a start allocates as one block, which is freed only with the last of its chunks.
	partChunks = 16
)

// Stored estimates the bytes of all parts, given those that a record adds to each.
func (s Stats) Stored(framing int) int {
	const idBytes = 16
	chunks := s.Fixes/chunkFixes + s.Tracks
	return s.Packed + chunks*entryBytes + (chunks/partChunks+2*s.Tracks)*(framing+idBytes) + s.Tracks*(headBytes+3*groupFixes)
}

// Store yields the track in parts, without decoding more than its two ends. It fills the same Part each time.
func (r Track) Store(p *Part, yield func() bool) {
	t := *r.t
	t.shared = true
	t.trim(r.horizon)
	var s space
	var recent []chunk
	if fixes := t.appendRecent(s[:0]); len(fixes) > 0 {
		recent = []chunk{pack(fixes)}
	}
	p.Left = len(t.sealed) + len(recent)
	for _, chunks := range [][]chunk{t.sealed, recent} {
		for part := range slices.Chunk(chunks, partChunks) {
			p.Index, p.Data = p.Index[:0], p.Data[:0]
			for i := range part {
				p.Index, p.Data = part[i].appendEntry(p.Index), append(p.Data, part[i].data...)
			}
			if !yield() {
				return
			}
			p.Left -= len(part)
		}
	}
}

func (c *chunk) appendEntry(b []byte) []byte {
	le := binary.LittleEndian
	b = le.AppendUint64(le.AppendUint64(b, uint64(c.from)), uint64(c.to))
	for _, side := range [...]int32{c.box.south, c.box.west, c.box.north, c.box.east} {
		b = le.AppendUint32(b, uint32(side))
	}
	return le.AppendUint16(b, uint16(len(c.data)))
}

func readEntry(b []byte) (c chunk, size int) {
	le := binary.LittleEndian
	side := func(at int) int32 { return int32(le.Uint32(b[at:])) }
	c = chunk{from: int64(le.Uint64(b)), to: int64(le.Uint64(b[8:])), box: Box{side(16), side(20), side(24), side(28)}}
	return c, int(le.Uint16(b[32:]))
}

// Restore adds a part to the end of an id's track, which must have had nothing but earlier parts.
// It copies the chunks, and decodes none. After an error the History must be discarded.
func (h *History) Restore(id []byte, p Part) error {
	const mostReserved = 1 << 16
	t := h.edit(h.find(id))
	if len(p.Index) == 0 || len(p.Index)%entryBytes != 0 || t.open.data != "" || t.tailLen > 0 {
		return ErrMalformed
	}
	if len(t.sealed) == 0 {
		t.reserve(min(p.Left, mostReserved))
	}
	data := string(p.Data)
	for entry := range slices.Chunk(p.Index, entryBytes) {
		c, size := readEntry(entry)
		if size < headBytes || size > len(data) || data[0] == 0 || c.to < c.from || t.seek(c.from) < len(t.sealed) {
			return ErrMalformed
		}
		c.data, data = data[:size], data[size:]
		t.reserve(1)
		t.sealed = append(t.sealed, c)
		t.count(&c, 1)
	}
	if h.edited(t, t.first()); data != "" {
		return ErrMalformed
	}
	return nil
}
