package webhook

import (
	"slices"

	"latlng/internal/storage/record"
)

const (
	intakeBytes   = 8 << 20 // in the geofence lane, beyond which its writers are throttled
	entryOverhead = 64

	// intakeStep is the jobs of one lane that the worker takes in a pass. They run no SQL of their own.
	intakeStep = 4 * stepSize
)

// An entry is records on their way from the engine to the worker: a run of jobs, or one about a hook.
type entry struct {
	seq  uint64
	lane record.Lane
	data []byte
	jobs int
	// owners has the backlog of each job's hook.
	owners []*backlog
}

// An intake holds the entries of one lane, in log order.
type intake struct {
	entries     []entry
	bytes, jobs int    // in entries
	removed     uint64 // entries ever taken or dropped
	stored      int    // unresolved jobs that the worker has taken
	small       int    // the jobs, dead ones too, that it has of hooks that may use the reserve

	// uncounted has the backlog of each job that was removed since the worker last published. Until
	// then it stays among the submitted, so that it is never in neither count.
	uncounted []*backlog

	// The run of jobs that Submit is gathering.
	run    []byte
	owners []*backlog
}

func (in *intake) add(e entry) {
	in.entries = append(in.entries, e)
	in.bytes, in.jobs = in.bytes+len(e.data)+entryOverhead, in.jobs+e.jobs
}

// remove drops the first n entries.
func (in *intake) remove(n int) {
	for _, e := range in.entries[:n] {
		in.bytes, in.jobs = in.bytes-len(e.data)-entryOverhead, in.jobs-e.jobs
		in.uncounted = append(in.uncounted, e.owners...)
	}
	clear(in.entries[:n])
	if in.entries = in.entries[n:]; len(in.entries) == 0 {
		in.entries = nil
	}
	in.removed += uint64(n)
}

func (in *intake) endCounting() {
	for _, b := range in.uncounted {
		b.submitted--
	}
	clear(in.uncounted)
	in.uncounted = in.uncounted[:0]
}

// endRun makes an entry of the jobs that were gathered.
func (in *intake) endRun(seq uint64, l record.Lane) {
	if len(in.owners) == 0 {
		return
	}
	huge := len(in.run) > intakeBytes/8
	in.add(entry{seq, l, slices.Clip(in.run), len(in.owners), slices.Clip(in.owners)})
	if in.run, in.owners = in.run[len(in.run):], in.owners[len(in.owners):]; huge {
		in.run = nil // one huge event must not pin its size for ever
	}
}

// extendRun adds a job to the run. Runs are cut from slabs, so that each job is copied once and most
// batches allocate nothing.
func (in *intake) extendRun(raw []byte, b *backlog) {
	const slabBytes = 64 << 10
	if len(raw) > cap(in.run)-len(in.run) {
		in.run = append(make([]byte, 0, max(slabBytes, 2*len(in.run)+len(raw))), in.run...)
	}
	if len(in.owners) == cap(in.owners) {
		in.owners = append(make([]*backlog, 0, 2*stepSize), in.owners...)
	}
	in.run, in.owners = append(in.run, raw...), append(in.owners, b)
}
