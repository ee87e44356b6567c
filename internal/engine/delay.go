package engine

import (
	"errors"
	"time"

	"latlng/hooks"
	"latlng/internal/lang/glob"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// A Delay is the error of a command that has changed nothing, and should be run again after something
// that is too slow for the lock. Pass it to Engine.Await, or else to Tx.Force.
type Delay struct {
	deletion *deletion // to wait for; or
	work     []func()  // to do; with neither, the command has done a step, and others are to go first
}

func (*Delay) Error() string { return "the command has to wait" }

// ErrDeadline says that Await gave up at its deadline.
var ErrDeadline = errors.New("timeout")

// Await ends a delay, for a caller that holds no lock. The deadline may be zero.
func (e *Engine) Await(d *Delay, deadline time.Time) error {
	if d.deletion != nil {
		return e.awaitDeletion(d.deletion, deadline)
	}
	d.doWork()
	letOthersIn()
	return nil
}

// Force ends a delay under the lock, for a caller that has written half of something atomic. Everyone
// else waits for it.
func (tx *Tx) Force(d *Delay) error {
	d.doWork()
	for d.deletion != nil && !d.deletion.ended() {
		if err := tx.deleteStep(d.deletion); err != nil {
			return err
		}
	}
	return nil
}

func (d *Delay) doWork() {
	for _, work := range d.work {
		work()
	}
}

// maxRounds is how often one command is delayed for slow work. What it prepares for can change each
// time that it lets go of the lock, so after that it does the work in place.
const maxRounds = 8

// Prepared keeps the results of a command's slow work from one try to the next. The zero value is ready.
type Prepared struct {
	rounds       int
	answers      map[geo.Comparison]bool
	releases     []func()
	releaseZones func() // set once the command has begun to index zones
}

// Reset forgets the results, once the command has ended.
func (p *Prepared) Reset() {
	if p.releaseZones != nil {
		p.releaseZones()
		p.releaseZones = nil
	}
	if p.rounds == 0 {
		return
	}
	for _, release := range p.releases {
		release()
	}
	*p = Prepared{}
}

// Use lets the commands that follow return a Delay for slow work, whose results go to p. With nil they
// do it in place. A large delete delays them either way.
func (tx *Tx) Use(p *Prepared) { tx.prepared = p }

func (tx *Tx) mayDelay() bool {
	return tx.prepared != nil && tx.prepared.rounds < maxRounds && tx.list != admitted
}

// Later returns a Delay for some slow work of the caller's own, or nil if that must be done in place.
func (tx *Tx) Later(work func()) error {
	if tx.mayDelay() {
		tx.slowWork = append(tx.slowWork, work)
	}
	return tx.takeSlowWork()
}

// takeSlowWork returns a Delay if staging has come across slow work.
func (tx *Tx) takeSlowWork() error {
	if tx.compared = 0; len(tx.slowWork) == 0 {
		return nil
	}
	d := &Delay{work: tx.slowWork}
	tx.slowWork = nil
	tx.prepared.rounds++
	return d
}

// hasJSON reports whether to write a geometry out now. If not, it has asked for that as slow work.
func (tx *Tx) hasJSON(g geo.Geometry) bool {
	if !g.Large() || g.HasJSON() || !tx.mayDelay() {
		return true
	}
	p := tx.prepared
	tx.slowWork = append(tx.slowWork, func() { p.releases = append(p.releases, g.KeepJSON()) })
	return false
}

// fenceHost is a Tx as the registry sees it.
type fenceHost Tx

func (h *fenceHost) Fits(bytes int) bool { return (*Tx)(h).fits(bytes) }

func (h *fenceHost) Heard(fence *hooks.Hook) bool {
	return fence.Kind == record.Webhook || h.e.replicated || h.e.heardHere(fence)
}

func (h *fenceHost) Deleted(key string, id []byte) bool {
	if d := &h.deleting; d.Key == key && glob.Match(d.Pattern, id) {
		return true
	}
	return len(h.e.mu.deletions) > 0 && h.e.mu.deletions[key].covering(id) != nil
}

func (h *fenceHost) Compare(c geo.Comparison) bool {
	tx, p := (*Tx)(h), h.prepared
	if p == nil {
		return c.Holds()
	}
	if answer, known := p.answers[c]; known {
		return answer
	}
	if tx.compared += c.Cost(); tx.compared <= geo.QuickCost || !tx.mayDelay() {
		return c.Holds()
	}
	if p.answers == nil {
		p.answers = map[geo.Comparison]bool{}
	}
	tx.slowWork = append(tx.slowWork, func() {
		// A comparison that panics is left unanswered. It is then made in place, where that only skips its fence.
		defer func() { _ = recover() }()
		p.answers[c] = c.Holds()
	})
	return true // a no would go on to ask about the margin
}
