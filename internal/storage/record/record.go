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
	KindBeginDelete      Kind = 9
	KindEndDelete        Kind = 10
	KindSetHistory       Kind = 11
	KindAddFix           Kind = 12
	KindTrackChunks      Kind = 13
	KindForgetTrack      Kind = 14
	KindCutHistory       Kind = 15

	KindSetHook    Kind = 16
	KindDeleteHook Kind = 17
	KindSetZone    Kind = 18
	KindDeleteZone Kind = 19
	KindSetVisit   Kind = 20
	KindEndVisit   Kind = 21
	KindSetSilence Kind = 27

	KindWebhookEnqueue        Kind = 32
	KindWebhookAck            Kind = 33
	KindWebhookRetryScheduled Kind = 34
	KindWebhookDeadLetter     Kind = 35
	KindWebhookRedrive        Kind = 36
	KindWebhookPurge          Kind = 37
	KindWebhookPause          Kind = 38
	KindWebhookRetiredHook    Kind = 39
	KindWebhookPack           Kind = 40
	KindWebhookGroup          Kind = 41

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
	KindBeginDelete:           describe[BeginDelete]("BeginDelete"),
	KindEndDelete:             describe[EndDelete]("EndDelete"),
	KindSetHistory:            describe[SetHistory]("SetHistory"),
	KindAddFix:                describe[AddFix]("AddFix"),
	KindTrackChunks:           describe[TrackChunks]("TrackChunks"),
	KindForgetTrack:           describe[ForgetTrack]("ForgetTrack"),
	KindCutHistory:            describe[CutHistory]("CutHistory"),
	KindSetHook:               describe[SetHook]("SetHook"),
	KindDeleteHook:            describe[DeleteHook]("DeleteHook"),
	KindSetZone:               describe[SetZone]("SetZone"),
	KindDeleteZone:            describe[DeleteZone]("DeleteZone"),
	KindSetVisit:              describe[SetVisit]("SetVisit"),
	KindEndVisit:              describe[EndVisit]("EndVisit"),
	KindSetSilence:            describe[SetSilence]("SetSilence"),
	KindWebhookEnqueue:        describe[WebhookEnqueue]("WebhookEnqueue"),
	KindWebhookAck:            describe[WebhookAck]("WebhookAck"),
	KindWebhookRetryScheduled: describe[WebhookRetryScheduled]("WebhookRetryScheduled"),
	KindWebhookDeadLetter:     describe[WebhookDeadLetter]("WebhookDeadLetter"),
	KindWebhookRedrive:        describe[WebhookRedrive]("WebhookRedrive"),
	KindWebhookPurge:          describe[WebhookPurge]("WebhookPurge"),
	KindWebhookPause:          describe[WebhookPause]("WebhookPause"),
	KindWebhookRetiredHook:    describe[WebhookRetiredHook]("WebhookRetiredHook"),
	KindWebhookPack:           describe[WebhookPack]("WebhookPack"),
	KindWebhookGroup:          describe[WebhookGroup]("WebhookGroup"),
	KindChannelMessage:        describe[ChannelMessage]("ChannelMessage"),
}

func (k Kind) known() bool { return int(k) < len(kinds) && kinds[k].make != nil }

// AboutOutbox reports whether records of the kind bear on jobs, or on the hooks that they belong to.
func (k Kind) AboutOutbox() bool {
	return k == KindFlush || k == KindSetHook || k == KindDeleteHook || k >= KindWebhookEnqueue && k < KindChannelMessage
}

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
	// Open, if set, is shown each pack, and says whether to read the jobs in it. No pack is
	// passed on as a record: a reader sees its jobs instead.
	Open func(*WebhookPack) bool
	// Job, if set, is given the bytes of each job, which is then neither decoded nor shown.
	Job func(raw []byte)

	c          codec
	scratch    [len(kinds)]Record
	raw        []byte
	unpacked   []byte
	compressor Compressor
}

// split cuts the first record from a batch.
func split(batch []byte) (kind Kind, body, rest []byte, err error) {
	kind = Kind(batch[0])
	size, n := binary.Uvarint(batch[1:])
	switch {
	case n <= 0 || size > uint64(len(batch)-1-n):
		return kind, nil, nil, fmt.Errorf("%v: %w", kind, ErrMalformed)
	case !kind.known():
		return kind, nil, nil, fmt.Errorf("record of %v: %w", kind, ErrNewer)
	}
	return kind, batch[1+n : 1+n+int(size)], batch[1+n+int(size):], nil
}

// Each calls f with each record of the batch, and stops at the first error. A record is valid only
// during the call, and its strings and lists may be kept. Its []byte fields are parts of the batch,
// except in a job from a pack, where they too end with the call.
func (d *Decoder) Each(batch []byte, f func(Record) error) error { return d.each(batch, f, false) }

// Raw returns the bytes of the record that Each is showing.
func (d *Decoder) Raw() []byte { return d.raw }

func (d *Decoder) each(batch []byte, f func(Record) error, inPack bool) error {
	for len(batch) > 0 {
		kind, body, rest, err := split(batch)
		if err != nil {
			return err
		}
		d.raw, batch = batch[:len(batch)-len(rest)], rest
		shown := kind
		if kind == KindWebhookPack {
			shown = KindWebhookEnqueue
		}
		if d.Only != nil && !d.Only(shown) {
			continue
		}
		if d.Job != nil && kind == KindWebhookEnqueue {
			d.Job(d.raw)
			continue
		}
		r, err := d.decode(kind, body)
		switch {
		case err != nil:
			return fmt.Errorf("%v: %w", kind, err)
		case inPack && kind != KindWebhookEnqueue:
			return fmt.Errorf("%v in a pack: %w", kind, ErrMalformed)
		case kind == KindWebhookPack:
			err = d.unpack(r.(*WebhookPack), f)
		default:
			err = f(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) unpack(p *WebhookPack, f func(Record) error) (err error) {
	if d.Open != nil && !d.Open(p) {
		return nil
	}
	if d.unpacked, err = d.compressor.Decompress(p.Compression, d.unpacked, p.Data); err != nil {
		return fmt.Errorf("%v: %w", KindWebhookPack, err)
	}
	return d.each(d.unpacked, f, true)
}

// Decode reads the bytes of one WebhookEnqueue into r, whose []byte fields then point into them.
func (r *WebhookEnqueue) Decode(raw []byte) error {
	if len(raw) == 0 || Kind(raw[0]) != KindWebhookEnqueue {
		return ErrMalformed
	}
	_, body, _, err := split(raw)
	if err != nil {
		return err
	}
	c := codec{mode: decoding, buf: body}
	r.fields(&c)
	return c.err
}

func (d *Decoder) decode(kind Kind, body []byte) (Record, error) {
	if d.scratch[kind] == nil {
		d.scratch[kind] = kinds[kind].make()
	}
	r := d.scratch[kind]
	return r, d.c.decode(body, r)
}

func (c *codec) decode(body []byte, into Record) error {
	c.mode, c.buf, c.err = decoding, body, nil
	if into.fields(c); c.err == nil && len(c.buf) > 0 {
		return ErrNewer
	}
	return c.err
}

// AppendJSON appends r as a JSON object, for people to read. Secrets and header values are hidden.
func AppendJSON(dst []byte, r Record) []byte {
	c := codec{mode: dumping, buf: fmt.Appendf(dst, `{"kind":"%v"`, r.Kind())}
	r.fields(&c)
	return append(c.buf, '}')
}
