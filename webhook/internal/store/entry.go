package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"latlng/internal/storage/record"
)

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errChecksum = errors.New("a stored job does not match its checksum")
)

// An Entry is a job and what has happened to it.
type Entry struct {
	Number, Hook uint64
	Seq          uint64 // the batch that must be synced before it is sent; 0 if that is known
	State
	Record []byte // its WebhookEnqueue, encoded
}

// A State is zero for a job that has never failed.
type State struct {
	Failed   bool  // since it was enqueued or last redriven
	Redriven bool  // it has been a dead letter
	Failures int   // those that spent a retry
	Excused  int   // those that did not, since the start
	Attempts int   // all that the ledger has recorded
	Due      int64 // it may not start before this
	Tried    int64 // when its last attempt ended; 0 if there has been none since the start
}

// Job decodes the entry's record, which the result points into.
func (e *Entry) Job() (job record.WebhookEnqueue) {
	_ = job.Decode(e.Record) // it was decoded on its way in, and a checksum has guarded it since
	return job
}

const (
	hasState = 1 << iota
	isFailed
	isRedriven
)

// append encodes an entry as varints, the first two as steps from the entry before, and its record.
func (e *Entry) append(b []byte, before *Entry) []byte {
	b = binary.AppendUvarint(b, e.Number-before.Number)
	b = binary.AppendVarint(b, int64(e.Seq-before.Seq))
	b = binary.AppendUvarint(b, e.Hook)
	if e.State == (State{}) {
		b = append(b, 0)
	} else {
		flags := byte(hasState)
		if e.Failed {
			flags |= isFailed
		}
		if e.Redriven {
			flags |= isRedriven
		}
		b = append(b, flags)
		for _, n := range [...]int64{int64(e.Failures), int64(e.Excused), int64(e.Attempts), e.Due, e.Tried} {
			b = binary.AppendVarint(b, n)
		}
	}
	return append(binary.AppendUvarint(b, uint64(len(e.Record))), e.Record...)
}

// A reader takes entries from the front of bytes. It sets bad, and reads zeros, once they make no sense.
type reader struct {
	rest []byte
	bad  bool
}

func (r *reader) uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.rest, r.bad = nil, true
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *reader) int() int64 {
	zigzag := r.uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (r *reader) bytes() []byte {
	n := r.uint()
	if n > uint64(len(r.rest)) {
		r.rest, r.bad = nil, true
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// entry undoes Entry.append. The record points into the reader's bytes.
func (r *reader) entry(before *Entry) (e Entry) {
	e.Number = before.Number + r.uint()
	e.Seq = before.Seq + uint64(r.int())
	e.Hook = r.uint()
	if flags := r.uint(); flags != 0 {
		e.Failed, e.Redriven = flags&isFailed != 0, flags&isRedriven != 0
		e.Failures, e.Excused, e.Attempts = int(r.int()), int(r.int()), int(r.int())
		e.Due, e.Tried = r.int(), r.int()
	}
	e.Record = r.bytes()
	return e
}

// decodeAll appends the entries in data.
func (s *Store) decodeAll(entries []Entry, data []byte) []Entry {
	r, before := reader{rest: data}, Entry{}
	for len(r.rest) > 0 {
		if before = r.entry(&before); r.bad {
			s.Fail(record.ErrMalformed)
			break
		}
		entries = append(entries, before)
	}
	return entries
}

// seal ends data with its checksum. SQLite has none of its own, and a changed byte would be delivered.
func seal(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// unseal undoes seal, or fails the store and returns nil.
func (s *Store) unseal(sealed []byte) []byte {
	n := len(sealed) - crc32.Size
	if n < 0 || crc32.Checksum(sealed[:n], castagnoli) != binary.LittleEndian.Uint32(sealed[n:]) {
		s.Fail(errChecksum)
		return nil
	}
	return sealed[:n]
}

// encodeOne returns the data of an entry's own row, which is valid until the next call.
func (s *Store) encodeOne(e *Entry) []byte {
	s.encoded = seal(e.append(s.encoded[:0], &Entry{}))
	return s.encoded
}

func (s *Store) decodeOne(data []byte) Entry {
	r := reader{rest: s.unseal(data)}
	return r.entry(&Entry{})
}
