package webhook

// gates holds, for each chain, the log sequence that must be synced before its next attempt. A job
// may pass a dead letter, say, only once no crash can bring that job back to life. Chains share
// entries, which at worst makes an attempt wait for a sync that it did not need.
type gates [1 << 14]uint64

func (g *gates) entry(c chain) *uint64 { return &g[uint64(c.aside(false).id)%uint64(len(g))] }

func (g *gates) raise(c chain, seq uint64) {
	if c.id != 0 {
		*g.entry(c) = max(*g.entry(c), seq)
	}
}

func (g *gates) raiseAll(seq uint64) {
	for i := range g {
		g[i] = max(g[i], seq)
	}
}

func (g *gates) of(c chain) uint64 {
	if c.id == 0 {
		return 0
	}
	return *g.entry(c)
}

// isParked reports whether a job will go nowhere until it is made due.
func (w *worker) isParked(h *hook, r row) bool {
	passed := r.status == StatusError || r.status == StatusPending && r.number <= h.cursor
	return passed && r.due == 0 && w.leases[r.number] == nil
}

// release makes the first job of a chain due, if it is parked and may now start.
func (w *worker) release(c chain, now int64) {
	if w.parked == 0 || c.id <= 0 || w.busy[c] {
		return
	}
	r, found := w.store.first(c)
	h := w.hooks[r.hook]
	if !found || h == nil || !w.isParked(h, r) || h.pause.Paused {
		return // a paused hook's job is left to the sweep, which releases the chain again
	}
	next := r
	next.due = now
	w.move(h, r, next, now)
}

// beginSweep arranges for a hook's jobs to step aside from their chains, or back, to match its pause.
func (w *worker) beginSweep(h *hook) {
	if h.sweep == nil && h.unresolved() == 0 {
		return
	}
	if h.sweep == nil {
		w.sweeping = append(w.sweeping, h)
	}
	// Pending jobs come last, so that those behind the sweep can start. A job that changes its
	// status meanwhile is put in place by that move.
	h.sweep = &scan{until: w.lastJob, spans: []span{{hook: h.id, status: StatusError}, {hook: h.id, status: StatusPending}}}
	h.swept = 0
}

// sweep takes one step through the hooks in turn, and reports whether there is more to do.
func (w *worker) sweep(now int64) bool {
	for budget := w.scanStep; budget > 0 && len(w.sweeping) > 0; {
		h := w.sweeping[0]
		w.sweeping[0], w.sweeping = nil, w.sweeping[1:]
		var misplaced []uint64
		done := w.advance(h.sweep, func(r row) bool {
			budget--
			if r.chain != r.chain.aside(h.pause.Paused) || w.isParked(h, r) {
				misplaced = append(misplaced, uint64(r.number))
			}
			return true
		})
		for _, job := range misplaced {
			w.realign(job, now)
		}
		if done {
			h.sweep = nil
		} else {
			h.swept = h.sweep.spans[len(h.sweep.spans)-1].after
			w.sweeping = append(w.sweeping, h)
		}
		w.schedule(h, now)
	}
	return len(w.sweeping) > 0
}

// realign puts a job where its hook's pause says that it belongs, and unparks it. It reads the row
// afresh, as moving one job can release another.
func (w *worker) realign(job uint64, now int64) {
	if h, r, found := w.find(job); found {
		next := r
		if w.isParked(h, r) {
			next.due = now
		}
		w.move(h, r, next, now)
	}
}
