package logfile

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

const (
	// MarkSize is the size of a frame's head, and so of a mark.
	MarkSize = 32
	// MaxBatch is the size of the largest batch.
	MaxBatch = 1 << 30
	// BatchOverhead is the most that a batch adds to a file beyond its own size.
	BatchOverhead = MarkSize + binary.MaxVarintLen32

	// frameTarget is the size past which a frame takes no more batches. With
	// the largest batch, it bounds a reader's memory.
	frameTarget = 64 << 10
)

// head is the fixed part of a frame.
type head struct {
	length, count uint32
	seq           uint64 // of the last batch in or before the frame; a snapshot numbers its own from 1
	synced        int64  // the file was durable below this offset when the frame was written
	bodySum       uint32
}

func (h Header) headSum(b []byte, offset int64) uint32 {
	return crc32.Update(h.salt^uint32(offset)^uint32(offset>>32), castagnoli, b[:MarkSize-4])
}

// parseHead accepts b only as the head of the frame at this offset of this file.
// No synced offset is below HeaderSize, so zeros never are one.
func (h Header) parseHead(b []byte, offset int64) (head, bool) {
	synced := int64(le.Uint64(b[16:]))
	if synced < HeaderSize || synced > offset || le.Uint32(b[28:]) != h.headSum(b, offset) {
		return head{}, false
	}
	return head{le.Uint32(b), le.Uint32(b[4:]), le.Uint64(b[8:]), synced, le.Uint32(b[24:])}, true
}

// Frames lays batches out as frames in memory. Adding is only a copy: the
// checksums are left to Finish, which can run outside the caller's lock.
// The zero value is empty.
type Frames struct {
	buf  []byte
	last int // where the last frame starts, if there is any
}

// Len returns the size of the frames.
func (f *Frames) Len() int { return len(f.buf) }

// Add appends a batch.
func (f *Frames) Add(batch []byte) {
	if len(f.buf) == 0 || len(f.buf)-f.last >= frameTarget {
		f.AddMark()
	}
	f.buf = append(binary.AppendUvarint(f.buf, uint64(len(batch))), batch...)
	b := f.buf[f.last:]
	le.PutUint32(b, uint32(len(b)-MarkSize))
	le.PutUint32(b[4:], le.Uint32(b[4:])+1)
}

// AddMark starts a frame, which stays a mark unless a batch is added next.
func (f *Frames) AddMark() {
	f.last = len(f.buf)
	f.buf = slices.Grow(f.buf, MarkSize)[:f.last+MarkSize]
	clear(f.buf[f.last:])
}

// Finish returns the frames as they go at an offset of h's file, after batch
// seq, when that file is durable below synced. They are valid until Reset.
func (f *Frames) Finish(h Header, offset int64, seq uint64, synced int64) []byte {
	for b := f.buf; len(b) > 0; {
		size := MarkSize + int(le.Uint32(b))
		seq += uint64(le.Uint32(b[4:]))
		le.PutUint64(b[8:], seq)
		le.PutUint64(b[16:], uint64(synced))
		le.PutUint32(b[24:], crc32.Checksum(b[MarkSize:size], castagnoli))
		le.PutUint32(b[28:], h.headSum(b, offset))
		b, offset = b[size:], offset+int64(size)
	}
	return f.buf
}

// Reset empties f, and lets its memory go if that exceeds keep bytes.
func (f *Frames) Reset(keep int) {
	if f.buf = f.buf[:0]; cap(f.buf) > keep {
		f.buf = nil
	}
}
