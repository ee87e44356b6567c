package journal

import (
	"slices"

	"latlng/aof"
)

// A view is the journal up to a moment.
type view struct {
	journal          *Journal
	seq              uint64
	base, generation int64
	lastRow          int64
	unwritten        []byte
}

// History implements aof.Log. Its sequence is that of the last batch that was noted.
func (j *Journal) History() (aof.History, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	seq := j.takePending()
	return j.pin(seq, slices.Clone(j.unwritten)), nil
}

// pin needs mu.
func (j *Journal) pin(seq uint64, unwritten []byte) *view {
	v := &view{journal: j, seq: seq, base: j.base, generation: j.generation, unwritten: unwritten}
	j.db.One("SELECT coalesce(max(rowid), 0) FROM batches", nil, &v.lastRow)
	j.readers++
	return v
}

func (v *view) Seq() uint64 { return v.seq }

func (v *view) Each(f func(batch []byte) error) error {
	err := v.read(v.base, false, f)
	for generation := v.base; generation <= v.generation && err == nil; generation++ {
		err = v.read(generation, true, f)
	}
	if err != nil {
		return err
	}
	return f(v.unwritten)
}

// read takes the lock for one row at a time, so that the journal can be written meanwhile.
func (v *view) read(generation int64, live bool, f func(batch []byte) error) error {
	const next = "SELECT rowid, data FROM batches INDEXED BY in_order WHERE generation = ? AND live = ? AND rowid > ? AND rowid <= ? ORDER BY rowid"
	j := v.journal
	for row := int64(0); j.closing.Err() == nil; {
		var data []byte
		j.mu.Lock()
		found, err := j.db.One(next, []any{generation, live, row, v.lastRow}, &row, &data), j.db.Err()
		j.mu.Unlock()
		if !found || err != nil {
			return err
		}
		if err := f(data); err != nil {
			return err
		}
	}
	return j.closing.Err()
}

func (v *view) Close() error {
	v.journal.mu.Lock()
	defer v.journal.mu.Unlock()
	v.journal.readers--
	return nil
}
