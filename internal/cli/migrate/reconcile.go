package migrate

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"
)

const (
	// Objects are corrected, and given their expiries, so many to a round trip.
	correctionBatch = 512
	expiryBatch     = 16384
)

// A reconciliation is one comparison of the two servers, which makes latlng's objects the same as Tile38's.
type reconciliation struct {
	tile38, latlng *client
	expiring       keySet
	expiries       *expiryCopier
	observer       Observer

	differing []name
	timed     []name // may have an expiry
	seen      int
	corrected int
	example   name // the first that was corrected
	problems  []string
}

// A name identifies an object.
type name struct{ key, id string }

func (n name) String() string { return fmt.Sprintf("object %q of %q", n.id, n.key) }

func (r *reconciliation) run(source, destination Server, p plan) (err error) {
	defer func() {
		refused, failure := r.expiries.finish()
		r.problems, err = append(r.problems, refused...), cmp.Or(failure, err)
	}()
	theirs, err := startScan(source, p.compare, tile38Objects)
	if err != nil {
		return err
	}
	defer theirs.close()
	ours, err := startScan(destination, p.compare, latlngObjects)
	if err != nil {
		return err
	}
	defer ours.close()
	if err := merge(theirs, ours, r.visit); err != nil {
		return err
	}
	timed, err := startScan(destination, p.timed, latlngIDs)
	if err != nil {
		return err
	}
	defer timed.close()
	for o, err := timed.next(); o != nil || err != nil; o, err = timed.next() {
		if err != nil {
			return err
		}
		if err := r.visit(o, o); err != nil {
			return err
		}
	}
	if err := r.flush(); err != nil {
		return err
	}
	if r.corrected > 0 {
		r.observer.Note(fmt.Sprintf("objects that differed, and were copied again: %d, such as %v", r.corrected, r.example))
	}
	return nil
}

// merge visits the objects of two scans in pairs of the same name. One of a pair may be nil.
func merge(left, right *scan, visit func(l, r *object) error) error {
	l, leftErr := left.next()
	r, rightErr := right.next()
	for err := error(nil); ; {
		if err = cmp.Or(err, leftErr, rightErr); err != nil || l == nil && r == nil {
			return err
		}
		switch {
		case r == nil || l != nil && l.compare(r) < 0:
			err = visit(l, nil)
			l, leftErr = left.next()
		case l == nil || l.compare(r) > 0:
			err = visit(nil, r)
			r, rightErr = right.next()
		default:
			err = visit(l, r)
			l, leftErr = left.next()
			r, rightErr = right.next()
		}
	}
}

func (r *reconciliation) visit(theirs, ours *object) error {
	o := cmp.Or(theirs, ours)
	if theirs == nil || ours == nil || !bytes.Equal(theirs.raw, ours.raw) {
		r.differing = append(r.differing, name{o.key, string(o.id)})
	}
	if theirs != nil && r.expiring[o.key] {
		r.timed = append(r.timed, name{o.key, string(o.id)})
	}
	if r.seen++; r.seen%expiryBatch == 0 {
		r.observer.Progress(humanize.Comma(int64(r.seen)) + " objects compared")
	}
	if len(r.differing) >= correctionBatch || len(r.timed) >= expiryBatch {
		return r.flush()
	}
	return nil
}

// flush sets expiries after the corrections, which would clear them.
func (r *reconciliation) flush() error {
	if err := r.correct(r.differing); err != nil {
		return err
	}
	err := r.expiries.copy(r.tile38, r.timed)
	r.differing, r.timed = r.differing[:0], r.timed[:0]
	return err
}

// correct reads objects from Tile38 again, replaces latlng's with them, and checks the outcome.
func (r *reconciliation) correct(names []name) error {
	if len(names) == 0 {
		return nil
	}
	var reads, writes batch
	for _, n := range names {
		reads.add("GET", n.key, n.id, "WITHFIELDS")
	}
	wanted, err := r.tile38.all(&reads)
	if err != nil {
		return err
	}
	typed, err := inJSON(r.tile38, &reads)
	if err != nil {
		return err
	}
	stores := make([]int, len(names)) // the place in writes of each object's last command
	for i, n := range names {
		if refusal := refusalOf(wanted[i]); refusal != nil {
			return fmt.Errorf("read %v from Tile38: %w", n, refusal)
		}
		writes.add("DEL", n.key, n.id) // SET would keep the old fields
		if wanted[i].Count > 0 {
			writes.add(setCommand(n, wanted[i], typed[i])...)
		}
		stores[i] = writes.len() - 1
	}
	if err := r.expiries.wait(); err != nil {
		return err
	}
	replies, err := r.latlng.all(&writes)
	if err != nil {
		return err
	}
	got, err := r.latlng.all(&reads)
	if err != nil {
		return err
	}
	for i, n := range names {
		switch refusal := refusalOf(replies[stores[i]]); {
		case refusal != nil && stopsAll(refusal):
			return fmt.Errorf("latlng refused a write: %w", refusal)
		case refusal != nil:
			r.problems = append(r.problems, fmt.Sprintf("%v: %v", n, refusal))
		case !sameObject(wanted[i], got[i]):
			r.problems = append(r.problems, fmt.Sprintf("%v: Tile38 has %.200q, which latlng stores as %.200q", n, flatten(wanted[i]), flatten(got[i])))
		case wanted[i].Count > 0:
			r.corrected++
			r.example = cmp.Or(r.example, n)
		}
	}
	return nil
}
