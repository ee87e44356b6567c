// Package record defines what the log holds.
//
// Records are outcomes, not requests: deadlines are absolute, fields are merged, and events carry
// their ids and bodies. Replaying them needs no clock, script or fence evaluation.
//
// A batch is records laid end to end:
//
//	+------+----------------+---------+---------+-----
//	| kind | length uvarint | field 1 | field 2 | ...
//	+------+----------------+---------+---------+-----
//
// Fields have no tags. They come in the order of the record's fields method, as uvarints, zigzag
// varints, little-endian float64s, length-prefixed bytes or count-prefixed lists. Times are Unix
// nanoseconds, and 0 means none.
//
// The format grows in two ways only: a new kind, or a new field at the end of a record, whose zero
// value means what its absence meant. A reader refuses a kind or a field that it does not know,
// since skipping it would lose data at the next compaction.
package record

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A Kind identifies a record's type on disk. Its values never change.
type Kind byte

// The kinds of record.
const (
	KindSetObject        Kind = 1
	KindSetFields        Kind = 2
	KindSetDeadline      Kind = 3
	KindDeleteObject     Kind = 4
	KindDropCollection   Kind = 5
	KindRenameCollection Kind = 6
	KindFlush            Kind = 7
	KindSequence         Kind = 8

	KindSetHook    Kind = 16
	KindDeleteHook Kind = 17
	KindSetZone    Kind = 18
	KindDeleteZone Kind = 19
	KindSetVisit   Kind = 20
	KindEndVisit   Kind = 21

	KindWebhookEnqueue        Kind = 32
	KindWebhookAck            Kind = 33
	KindWebhookRetryScheduled Kind = 34
	KindWebhookDeadLetter     Kind = 35
	KindWebhookRedrive        Kind = 36
	KindWebhookPurge          Kind = 37
	KindWebhookPause          Kind = 38
	KindWebhookRetiredHook    Kind = 39

	KindChannelMessage Kind = 48
)

type kindInfo struct {
	name string
	make func() Record
}

func describe[T any, P interface {
	*T
	Record
}](name string) kindInfo {
	return kindInfo{name, func() Record { return P(new(T)) }}
}

var kinds = [...]kindInfo{
	KindSetObject:             describe[SetObject]("SetObject"),
	KindSetFields:             describe[SetFields]("SetFields"),
	KindSetDeadline:           describe[SetDeadline]("SetDeadline"),
	KindDeleteObject:          describe[DeleteObject]("DeleteObject"),
	KindDropCollection:        describe[DropCollection]("DropCollection"),
	KindRenameCollection:      describe[RenameCollection]("RenameCollection"),
	KindFlush:                 describe[Flush]("Flush"),
	KindSequence:              describe[Sequence]("Sequence"),
	KindSetHook:               describe[SetHook]("SetHook"),
	KindDeleteHook:            describe[DeleteHook]("DeleteHook"),
	KindSetZone:               describe[SetZone]("SetZone"),
	KindDeleteZone:            describe[DeleteZone]("DeleteZone"),
	KindSetVisit:              describe[SetVisit]("SetVisit"),
	KindEndVisit:              describe[EndVisit]("EndVisit"),
	KindWebhookEnqueue:        describe[WebhookEnqueue]("WebhookEnqueue"),
	KindWebhookAck:            describe[WebhookAck]("WebhookAck"),
	KindWebhookRetryScheduled: describe[WebhookRetryScheduled]("WebhookRetryScheduled"),
	KindWebhookDeadLetter:     describe[WebhookDeadLetter]("WebhookDeadLetter"),
	KindWebhookRedrive:        describe[WebhookRedrive]("WebhookRedrive"),
	KindWebhookPurge:          describe[WebhookPurge]("WebhookPurge"),
	KindWebhookPause:          describe[WebhookPause]("WebhookPause"),
	KindWebhookRetiredHook:    describe[WebhookRetiredHook]("WebhookRetiredHook"),
	KindChannelMessage:        describe[ChannelMessage]("ChannelMessage"),
}

func (k Kind) known() bool { return int(k) < len(kinds) && kinds[k].make != nil }

func (k Kind) String() string {
	if !k.known() {
		return fmt.Sprintf("kind %d", byte(k))
	}
	return kinds[k].name
}

// A Record is a pointer to one of this package's record types.
type Record interface {
	Kind() Kind
	// fields visits each field in its order on disk. It serves encoding, decoding and dumping alike.
	fields(*codec)
}

// The reasons why a batch cannot be read.
var (
	ErrMalformed = errors.New("malformed record")
	ErrNewer     = errors.New("written by a newer version of latlng")
)

// A Batch is records being encoded. The zero value is empty and ready. Adding a record allocates
// nothing if the record already lives on the heap.
type Batch struct{ c codec }

// Add encodes r at the end of the batch.
func (b *Batch) Add(r Record) {
	c := &b.c
	c.buf = append(c.buf, byte(r.Kind()), 0)
	start := len(c.buf)
	r.fields(c)
	size := len(c.buf) - start
	if size < 0x80 {
		c.buf[start-1] = byte(size)
		return
	}
	// The length needs more than the one byte kept for it.
	var length [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(length[:], uint64(size))
	c.buf = append(c.buf, length[1:n]...)
	copy(c.buf[start+n-1:], c.buf[start:start+size])
	copy(c.buf[start-1:], length[:n])
}

// Bytes returns the encoded batch, which is valid until the next change.
func (b *Batch) Bytes() []byte { return b.c.buf }

// Len returns the batch's size in bytes.
func (b *Batch) Len() int { return len(b.c.buf) }

// Truncate discards what was added since Len returned n.
func (b *Batch) Truncate(n int) { b.c.buf = b.c.buf[:n] }

// A Decoder reads batches. The zero value is ready.
type Decoder struct {
	// Only, if set, passes over the records of other kinds without decoding them.
	Only func(Kind) bool

	c       codec
	scratch [len(kinds)]Record
}

// Each calls f with each record of the batch, and stops at the first error. A record is valid only
// during the call. Its []byte fields are parts of the batch, and its strings and lists may be kept.
func (d *Decoder) Each(batch []byte, f func(Record) error) error {
	for len(batch) > 0 {
		kind := Kind(batch[0])
		size, n := binary.Uvarint(batch[1:])
		if n <= 0 || size > uint64(len(batch)-1-n) {
			return fmt.Errorf("%v: %w", kind, ErrMalformed)
		}
		body := batch[1+n : 1+n+int(size)]
		batch = batch[1+n+int(size):]
		if !kind.known() {
			return fmt.Errorf("record of %v: %w", kind, ErrNewer)
		}
		if d.Only != nil && !d.Only(kind) {
			continue
		}
		r, err := d.decode(kind, body)
		if err != nil {
			return fmt.Errorf("%v: %w", kind, err)
		}
		if err := f(r); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) decode(kind Kind, body []byte) (Record, error) {
	if d.scratch[kind] == nil {
		d.scratch[kind] = kinds[kind].make()
	}
	r := d.scratch[kind]
	d.c.mode, d.c.buf, d.c.err = decoding, body, nil
	r.fields(&d.c)
	if d.c.err == nil && len(d.c.buf) > 0 {
		return nil, ErrNewer
	}
	return r, d.c.err
}

// AppendJSON appends r as a JSON object, for people to read. Secrets and header values are hidden.
func AppendJSON(dst []byte, r Record) []byte {
	c := codec{mode: dumping, buf: fmt.Appendf(dst, `{"kind":"%v"`, r.Kind())}
	r.fields(&c)
	return append(c.buf, '}')
}
