package record

import (
	"errors"
	"fmt"
)

const (
	// parcelBytes makes handing a parcel over cheap beside filling it, and lets it stay in the cache.
	parcelBytes = 64 << 10
	parcels     = 4
	// keptBytes is the most that a parcel keeps for reuse. Each would otherwise grow to the largest record.
	keptBytes = 16 * parcelBytes
)

// errAbandoned ends the reading for a consumer that has failed.
var errAbandoned = errors.New("the records are no longer wanted")

// DecodeAhead reads and decodes batches on another core while consume applies their records. It gives consume
// those of the wanted kinds, in order and many at a time, with a nil after each batch. They are valid only
// during the call. Jobs cannot be wanted, since it opens no pack. It returns the error that comes first in the log.
func DecodeAhead(batches func(func([]byte) error) error, wanted func(Kind) bool, consume func([]Record) error) error {
	r := readAhead{wanted: wanted, parcel: new(parcel), full: make(chan *parcel, parcels), empty: make(chan *parcel, parcels)}
	for range parcels - 1 {
		r.empty <- new(parcel)
	}
	var readErr, err error
	go func() {
		defer close(r.full)
		if readErr = batches(r.add); r.parcel != nil {
			r.full <- r.parcel
		}
	}()
	for p := range r.full {
		if err != nil {
			continue
		}
		if err = consume(p.records); err != nil {
			close(r.empty)
		} else {
			r.empty <- p
		}
	}
	if err != nil {
		return err
	}
	return readErr
}

// readAhead is the reading side of DecodeAhead.
type readAhead struct {
	wanted      func(Kind) bool
	parcel      *parcel // being filled
	full, empty chan *parcel
	c           codec
}

func (r *readAhead) add(batch []byte) error {
	for len(batch) > 0 {
		kind, body, rest, err := split(batch)
		if err != nil {
			return err
		}
		if batch = rest; !r.wanted(kind) {
			continue
		}
		p := r.parcel
		p.bodies = append(p.bodies, body...) // if this moves them, earlier records keep the old array
		rec := p.next(kind)
		if err := r.c.decode(p.bodies[len(p.bodies)-len(body):], rec); err != nil {
			return fmt.Errorf("%v: %w", kind, err)
		}
		if p.records = append(p.records, rec); len(p.bodies) >= parcelBytes && !r.handOver() {
			return errAbandoned
		}
	}
	if p := r.parcel; len(p.records) == 0 || p.records[len(p.records)-1] != nil {
		p.records = append(p.records, nil)
	}
	return nil
}

// handOver exchanges a full parcel for an empty one, unless the consumer has failed.
func (r *readAhead) handOver() bool {
	r.full <- r.parcel
	if r.parcel = <-r.empty; r.parcel == nil {
		return false
	}
	r.parcel.reset()
	return true
}

// A parcel is some decoded records, with a copy of the bytes that they point into.
type parcel struct {
	bodies  []byte
	records []Record

	// Records are reused from one filling to the next.
	made [len(kinds)][]Record
	used [len(kinds)]int
}

func (p *parcel) reset() {
	if cap(p.bodies) > keptBytes {
		*p = parcel{} // its records too, since they point into those bytes
	}
	p.bodies, p.records, p.used = p.bodies[:0], p.records[:0], [len(kinds)]int{}
}

// next returns a record to decode into, which may hold the fields of an earlier one.
func (p *parcel) next(kind Kind) Record {
	if p.used[kind] == len(p.made[kind]) {
		p.made[kind] = append(p.made[kind], kinds[kind].make())
	}
	p.used[kind]++
	return p.made[kind][p.used[kind]-1]
}
