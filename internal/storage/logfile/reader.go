package logfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
)

// readAhead is small enough to stay in cache between the read, the checksum
// and the caller.
const readAhead = 256 << 10

// Visit receives a batch, which is valid only during the call. The batches of a
// snapshot all have the sequence number that it covers.
type Visit func(seq uint64, batch []byte) error

// Reader reads one file, once, in bounded memory.
type Reader struct {
	Summary // of the frames read so far

	src      io.ReaderAt
	window   []byte
	windowAt int64
	marked   bool // the last frame read was a mark
}

// NewReader reads the header of a file of the given size. The path is for errors.
func NewReader(path string, src io.ReaderAt, size int64) (*Reader, error) {
	r := &Reader{src: src, Summary: Summary{Path: path, Size: size, End: HeaderSize, Synced: HeaderSize}}
	b, err := r.peek(0, HeaderSize)
	if err != nil {
		return nil, err
	}
	if r.Header, err = parseHeader(path, b); err != nil {
		return nil, err
	}
	r.Last = r.Base
	return r, nil
}

// peek returns at least n bytes from an offset, or all that the file has there.
func (r *Reader) peek(offset, n int64) ([]byte, error) {
	n = min(n, r.Size-offset)
	if skip := offset - r.windowAt; skip >= 0 && skip+n <= int64(len(r.window)) {
		return r.window[skip:], nil
	}
	n = min(max(n, readAhead), r.Size-offset)
	if int64(cap(r.window)) < n {
		r.window = make([]byte, n)
	}
	r.window, r.windowAt = r.window[:n], offset
	if got, err := r.src.ReadAt(r.window, offset); int64(got) < n {
		r.window = nil
		return nil, fmt.Errorf("read %s at offset %d: %w", r.Path, offset, err)
	}
	return r.window, nil
}

func (r *Reader) damage(reason string) error { return &DamageError{r.Path, r.End, reason} }

// Expect checks the kind of the file.
func (r *Reader) Expect(kind Kind) error {
	if r.Kind != kind {
		return &DamageError{r.Path, 0, fmt.Sprintf("it is a %s, not a %s", r.Kind, kind)}
	}
	return nil
}

// Read visits the batches of a file that must be whole: a snapshot, or a log
// that is sealed or already recovered. Any fault is a [*DamageError]. A nil visit
// only checks.
func (r *Reader) Read(visit Visit) error {
	fault, err := r.readFrames(visit)
	switch {
	case err != nil:
		return err
	case r.Kind == Snapshot && r.marked && r.End < r.Size:
		return r.damage("bytes follow the end mark")
	case r.Kind == Snapshot && !r.marked:
		return r.damage(fault)
	}
	dirty, err := r.dirtyEnd()
	if err == nil && dirty > r.End {
		return r.damage(fault)
	}
	return err
}

// ReadLive is Read for the newest log, which a crash may have torn. It measures
// the torn tail. A fault that a later frame says was synced
// is no tear, but a [*DamageError].
func (r *Reader) ReadLive(visit Visit) error {
	fault, err := r.readFrames(visit)
	if err != nil {
		return err
	}
	dirty, err := r.dirtyEnd()
	if err != nil {
		return err
	}
	later, err := r.survey(r.End, dirty)
	if err != nil {
		return err
	}
	if later.synced > r.End {
		return r.damage(fault + ", and a later frame shows that it had been synced")
	}
	r.Torn = dirty - r.End
	return nil
}

// survey searches byte by byte for intact heads that start between two offsets,
// and returns their highest sequence and synced offset.
func (r *Reader) survey(from, to int64) (highest head, err error) {
	for offset := from; offset < to && offset+MarkSize <= r.Size; offset++ {
		b, err := r.peek(offset, MarkSize)
		if err != nil {
			return head{}, err
		}
		if h, ok := r.parseHead(b, offset); ok {
			highest.seq, highest.synced = max(highest.seq, h.seq), max(highest.synced, h.synced)
			offset += MarkSize + int64(h.length) - 1
		}
	}
	return highest, nil
}

// readFrames reads up to the first place that holds no frame, and says why not.
func (r *Reader) readFrames(visit Visit) (fault string, err error) {
	for r.Kind == Log || !r.marked {
		b, err := r.peek(r.End, MarkSize)
		if err != nil || len(b) < MarkSize {
			return "the file is cut short", err
		}
		h, ok := r.parseHead(b, r.End)
		if !ok {
			return "a frame's head fails its checksum", nil
		}
		size := MarkSize + int64(h.length)
		if size > r.Size-r.End {
			return "a frame is cut short", nil
		}
		if b, err = r.peek(r.End, size); err != nil {
			return "", err
		}
		body := b[MarkSize:size]
		if crc32.Checksum(body, castagnoli) != h.bodySum {
			return "a frame's body fails its checksum", nil
		}
		if err := r.readBody(h, body, visit); err != nil {
			return "", err
		}
		r.End, r.Synced, r.marked = r.End+size, max(r.Synced, h.synced), h.count == 0
	}
	return "", nil
}

// readBody splits a frame whose checksums hold. No crash explains a fault here.
func (r *Reader) readBody(h head, body []byte, visit Visit) error {
	want, step := r.Last+uint64(h.count), uint64(1)
	if r.Kind == Snapshot {
		want, step = r.Batches+uint64(h.count), 0
	}
	if h.seq != want {
		return r.damage(fmt.Sprintf("a frame has sequence %d in place of %d", h.seq, want))
	}
	for range h.count {
		size, n := binary.Uvarint(body)
		if n <= 0 || size > uint64(len(body)-n) {
			return r.damage("a batch overruns its frame")
		}
		end := n + int(size)
		if visit != nil {
			if err := visit(r.Last+step, body[n:end:end]); err != nil {
				return err
			}
		}
		r.Last, r.Batches, body = r.Last+step, r.Batches+1, body[end:]
	}
	if len(body) > 0 {
		return r.damage("a frame is longer than its batches")
	}
	return nil
}

// dirtyEnd returns the offset, End at least, from which the file holds only zeros.
func (r *Reader) dirtyEnd() (int64, error) {
	dirty := r.End
	for offset := r.End; offset < r.Size; {
		b, err := r.peek(offset, 1)
		if err != nil {
			return 0, err
		}
		if bytes.Count(b, []byte{0}) < len(b) {
			dirty = offset + int64(len(bytes.TrimRight(b, "\x00")))
		}
		offset += int64(len(b))
	}
	return dirty, nil
}
