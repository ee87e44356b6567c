package engine

import (
	"log/slog"
	"strconv"

	"latlng/hooks"
	"latlng/internal/serial"
	"latlng/internal/storage/record"
)

// stageFences evaluates tx.change and stages its visits and events. If the change is admitted, the
// caller applies tx.outcome. It reports whether there is one.
func (tx *Tx) stageFences() bool {
	registry := tx.e.mu.hooks
	if !registry.Fenced(tx.change.Key) {
		return false
	}
	if tx.exhausted() {
		return false
	}
	if tx.change.Time == 0 {
		tx.change.Time = tx.now
	}
	registry.Evaluate(&tx.change, &tx.outcome)
	tx.stageOutcome()
	return true
}

func (tx *Tx) stageOutcome() {
	e := tx.e
	if tx.refusal != nil || len(tx.slowWork) > 0 {
		return // the outcome is not the real one, and admit will say so
	}
	for _, f := range tx.outcome.Failures {
		e.counters.evalErrors.Add(1)
		e.warnings.warn(tx.now, fenceFailed, slog.String("fence", f.Hook.Name), slog.Any("error", f.Err))
	}
	tx.outcome.AddRecords(&tx.batch)
	for i := range tx.outcome.Events {
		event := &tx.outcome.Events[i]
		if !tx.fits(0) || len(tx.slowWork) > 0 {
			return
		}
		if event.Hook.Kind == record.Webhook {
			tx.stageWebhook(event)
		} else {
			tx.stageMessage(event)
		}
	}
}

// canShowObject reports whether the events of tx.change can be written out without delay.
func (tx *Tx) canShowObject() bool { return tx.change.New == nil || tx.hasJSON(tx.change.New.Geometry) }

func (e *Engine) heardHere(h *hooks.Hook) bool {
	return h.Live() || e.tapped(h) || e.config.Publisher != nil && e.config.Publisher.Listening(h.Name)
}

// stageMessage stages an event of a channel or a live fence, unless nobody could hear it.
func (tx *Tx) stageMessage(event *hooks.Event) {
	e, h, start := tx.e, event.Hook, len(tx.bodies)
	heardHere, logged := e.heardHere(h), e.replicated && !h.Live()
	if !heardHere && !logged || !tx.canShowObject() {
		return
	}
	tx.bodies = append(tx.appendEventIDs(event.AppendJSON(tx.bodies), tx.nextNumber()), '}')
	if logged {
		r := &tx.records.message
		r.Channel, r.Body = append(r.Channel[:0], h.Name...), tx.bodies[start:]
		tx.batch.Add(r)
	}
	if heardHere {
		tx.messages = append(tx.messages, message{h, len(tx.bodies)})
	} else {
		tx.bodies = tx.bodies[:start]
	}
}

func (tx *Tx) stageWebhook(event *hooks.Event) {
	if !tx.canShowObject() {
		return
	}
	var id []byte
	if c := &tx.change; c.New != nil {
		id = c.New.ID
	} else if c.Old != nil {
		id = c.Old.ID
	}
	n, job := tx.nextNumber(), &tx.records.enqueue
	job.Job, job.Event, job.Key, job.ID = n, n, tx.change.Key, id
	job.Account = append(job.Account[:0], event.Hook.Account...)
	tx.text = tx.appendEventIDs(event.AppendJSON(tx.text[:0]), n)
	tx.stageJob(event.Hook, tx.change.Command != hooks.Drop)
	if tx.e.tapped(event.Hook) {
		tx.bodies = append(tx.bodies, job.Body...)
		tx.messages = append(tx.messages, message{event.Hook, len(tx.bodies)})
	}
}

func (tx *Tx) appendEventID(b []byte, n uint64) []byte {
	return append(serial.ID{Start: tx.e.start, Number: n}.AppendEvent(append(b, `,"event_id":"`...)), '"')
}

func (tx *Tx) appendEventIDs(b []byte, n uint64) []byte {
	return strconv.AppendUint(append(tx.appendEventID(b, n), `,"seq":`...), n, 10)
}

// stageJob completes and stages tx.records.enqueue, whose body stands open in tx.text.
func (tx *Tx) stageJob(h *hooks.Hook, ofObject bool) {
	job := &tx.records.enqueue
	job.Start, job.Hook, job.Lane, job.Time = tx.e.start, h.ID, h.Lane(), tx.now
	tx.text = serial.ID{Start: job.Start, Number: job.Job}.AppendJob(append(tx.text, `,"job_id":"`...))
	tx.text = append(tx.text, `"}`...)
	job.Body, job.Order = tx.text, 0
	if ofObject && h.Ordered() {
		job.Order = 1
	}
	tx.batch.Add(job)
	tx.jobs[job.Lane]++
	tx.jobHooks = append(tx.jobHooks, h)
	tx.submit = true
}
