package webhook

import (
	"context"
	"maps"
	"slices"

	"latlng/aof"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/history"
	"latlng/webhook/internal/store"
)

// A stage is how much of the log the queue has. Each request waits for the one that it needs.
type stage byte

const (
	knowsNothing stage = iota // the log is being surveyed
	knowsHooks                // the jobs that are to be delivered are being loaded, and delivered
	knowsPending              // the jobs that came meanwhile are joining them
	knowsNew                  // dead letters and attempts are being loaded
	knowsAll
)

// A loader fills a new queue from the log. Its goroutine reads and decompresses, and the worker
// takes one portion in each pass.
type loader struct {
	stage    stage
	portions chan *portion
	cancel   context.CancelFunc
	left     [record.Lanes]history.Counts // that no hook has counted yet

	// New jobs and definitions from the engine wait here, so that they come after those in the log.
	newJobs     *store.Spool
	definitions []entry
	chunk       store.Chunk

	resolved map[uint64]bool         // jobs whose attempts are no longer wanted
	latest   map[*hook]loadedAttempt // the job and the time of each hook's last error
}

// A portion is one step of loading.
type portion struct {
	survey   *history.Survey
	jobs     []history.Job
	records  []byte
	attempts []loadedAttempt
	reached  stage // once the rest is applied, if not 0
	err      error
}

type loadedAttempt struct {
	job uint64
	record.Attempt
}

func (w *worker) stage() stage {
	if w.loader == nil {
		return knowsAll
	}
	return w.loader.stage
}

// beginLoading surveys a history, unless that is to be done later, and starts to read its jobs.
func (w *worker) beginLoading(h aof.History) error {
	ctx, cancel := context.WithCancel(w.draining)
	w.hasHistory = true
	w.loader = &loader{
		portions: make(chan *portion, 2), cancel: cancel, newJobs: w.store.NewSpool(),
		resolved: map[uint64]bool{}, latest: map[*hook]loadedAttempt{},
	}
	r := reader{ctx: ctx, portions: w.loader.portions, signal: w.mailbox.signal, step: w.sizes.schedule.Step}
	var s *history.Survey
	var err error
	if !w.config.CountLater {
		if s, err = history.ToLoad(ctx, h); err == nil {
			w.adopt(s)
		}
	}
	w.store.Fail(err)
	go r.run(h, s, w.log)
	return w.store.Err()
}

// stop ends the goroutine.
func (l *loader) stop() {
	l.cancel()
	for range l.portions { // it only waits for the channel to close
	}
}

// adopt takes the hooks of a survey, and counts its jobs so that the lanes' limits hold while they are loaded.
func (w *worker) adopt(s *history.Survey) {
	l := w.loader
	for _, id := range slices.Sorted(maps.Keys(s.Hooks)) {
		h := w.define(s.Hooks[id].Definition, 0)
		if h.deleted = s.Hooks[id].Deleted; s.Hooks[id].Pause.Paused {
			w.setPause(h, &s.Hooks[id].Pause, 0)
		}
	}
	for name, group := range s.Groups {
		w.setGroup(w.streamNamed(name), group)
	}
	for lane, c := range s.Counts {
		l.left[lane].Unresolved += c.Unresolved
		l.left[lane].Dead += c.Dead
	}
	l.stage = knowsHooks
	for _, e := range l.definitions {
		w.admit(e)
	}
	l.definitions = nil
}

// load does one step of loading, and reports whether the next need not wait for mail.
func (w *worker) load() (more bool) {
	l := w.loader
	if l == nil || w.shouldStop() {
		return false
	}
	if l.stage == knowsPending {
		w.loadNewJobs()
		return true
	}
	select {
	case p := <-l.portions:
		if p == nil {
			return false // the outbox is closing
		}
		w.unpack(p)
		return true
	default:
		return false
	}
}

func (w *worker) unpack(p *portion) {
	l := w.loader
	if w.store.Fail(p.err); p.survey != nil {
		w.adopt(p.survey)
	}
	for i := range p.jobs {
		j := &p.jobs[i]
		h := w.hooks[j.Hook]
		switch {
		case !j.Dead:
			l.left[j.Lane].Unresolved--
			w.enqueue(&j.Entry)
		case h != nil:
			l.left[j.Lane].Dead--
			w.noteJob(&j.Entry)
			w.store.AddDead(&j.Entry)
			h.count(StatusExhausted, 1)
		}
		if h != nil && j.LastAttempt > l.latest[h].Time {
			l.latest[h] = loadedAttempt{j.Number, record.Attempt{Time: j.LastAttempt}}
		}
	}
	for i := range p.attempts {
		if a := &p.attempts[i]; !l.resolved[a.job] {
			w.store.AddAttempt(a.job, 0, &a.Attempt)
		}
	}
	if l.stage = max(l.stage, p.reached); l.stage == knowsAll {
		w.finishLoading()
	}
}

// loadNewJobs takes more in a step than the intake adds, so that it comes to an end.
func (w *worker) loadNewJobs() {
	l := w.loader
	for range 16 {
		if !l.newJobs.Read(0, &l.chunk) {
			l.stage = knowsNew
			return
		}
		entries := l.chunk.Entries
		l.chunk.Entries = entries[:0]
		l.newJobs.Write(&l.chunk)
		for i := range entries {
			l.left[entries[i].Job().Lane].Unresolved--
			w.enqueue(&entries[i])
			w.mailbox.backlogOf(entries[i].Hook).stored.Add(-1)
		}
	}
}

func (w *worker) finishLoading() {
	l := w.loader
	l.stop()
	w.loader = nil
	for h, latest := range l.latest {
		if attempts := w.store.Attempts([]uint64{latest.job})[latest.job]; h.lastError.Time == 0 && attempts != nil {
			h.lastError = attempts[len(attempts)-1]
		}
	}
	for _, h := range w.hooks {
		w.forgetIfSpent(h)
	}
}

// forgetAttempts drops the attempts of jobs that are resolved, those that are still to be loaded too.
func (w *worker) forgetAttempts(jobs []uint64) {
	if w.store.RemoveAttempts(jobs); w.loader != nil {
		for _, job := range jobs {
			w.loader.resolved[job] = true
		}
	}
}

// A reader is the loader's goroutine.
type reader struct {
	ctx      context.Context
	portions chan<- *portion
	signal   func()
	step     int
	portion  *portion // being filled
	work     int
}

// A pending job runs no SQL, and so costs this part of one that does.
const pendingPerStep = 8

func (r *reader) run(h aof.History, s *history.Survey, log aof.Log) {
	defer close(r.portions)
	defer h.Close()
	r.portion = &portion{}
	// Loaded jobs carry no sequence for their attempts to wait for.
	err := log.WaitSynced(h.Seq())
	if s == nil && err == nil {
		if s, err = history.ToLoad(r.ctx, h); err == nil {
			r.portion.survey = s
			r.send()
		}
	}
	if err == nil && s.HasJobs() {
		err = s.Pending(func(j *history.Job) { r.add(j, 1) })
	}
	if err == nil {
		r.portion.reached = knowsPending
		r.send()
		err = s.Failed(func(j *history.Job) { r.add(j, pendingPerStep) }, func(job uint64, a *record.Attempt) {
			r.portion.attempts = append(r.portion.attempts, loadedAttempt{job, *a})
			r.spend(pendingPerStep)
		})
	}
	if r.portion.err = err; err == nil {
		r.portion.reached = knowsAll
	}
	r.send()
}

func (r *reader) add(j *history.Job, work int) {
	p := r.portion
	if len(j.Record) > cap(p.records)-len(p.records) {
		p.records = make([]byte, 0, max(len(j.Record), 64<<10))
	}
	start := len(p.records)
	p.records, p.jobs = append(p.records, j.Record...), append(p.jobs, *j)
	p.jobs[len(p.jobs)-1].Record = p.records[start:]
	r.spend(work + len(j.Record)>>10)
}

func (r *reader) spend(work int) {
	if r.work += work; r.work >= pendingPerStep*r.step {
		r.send()
	}
}

func (r *reader) send() {
	select {
	case r.portions <- r.portion:
		r.signal()
	case <-r.ctx.Done():
	}
	r.portion, r.work = &portion{jobs: make([]history.Job, 0, len(r.portion.jobs))}, 0
}
