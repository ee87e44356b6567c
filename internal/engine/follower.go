package engine

import (
	"fmt"

	"latlng/aof"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

// follower is what an engine needs until it is promoted. The engine's lock guards it.
type follower struct {
	replayer
	decoder record.Decoder
}

// OpenFollower returns an empty engine for a replicated log, which feeds it through Apply and Loaded
// and must refuse writes until Promote. A follower has no timers and no outbox.
func OpenFollower(c Config) (*Engine, error) {
	c.Outbox.CountLater = true
	e, err := prepare(c)
	if err != nil {
		return nil, err
	}
	e.replicated = true
	e.mu.beginLoading()
	e.mu.follower = &follower{replayer: replayer{state: &e.mu.state}}
	e.mu.follower.decoder.Only = func(k record.Kind) bool {
		return changesState(k) || k == record.KindChannelMessage && !e.mu.loading
	}
	return e, nil
}

// Apply applies a committed batch to a follower. Once it is loaded, that includes publishing the
// batch's channel messages. After an error the engine must be discarded.
func (e *Engine) Apply(seq uint64, batch []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	f := e.mu.follower
	if f == nil {
		return aof.ErrClosed
	}
	defer e.sweepSoon()
	return f.decoder.Each(batch, func(r record.Record) error {
		m, isMessage := r.(*record.ChannelMessage)
		if !isMessage {
			return f.apply(r)
		}
		h := e.mu.hooks.Lookup(string(m.Channel))
		if h == nil {
			return fmt.Errorf("channel %q is missing", m.Channel)
		}
		if e.heardHere(h) {
			e.send(h, m.Body, seq)
		}
		return nil
	})
}

// Loaded builds a follower's indexes. No collection may be searched before.
func (e *Engine) Loaded() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.mu.finishLoading()
}

// Promote makes a loaded follower a leader, for good. Its log must be taking appends.
func (e *Engine) Promote() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.mu.follower == nil {
		return aof.ErrClosed
	}
	e.mu.follower = nil
	outbox, err := webhook.Open(e.config.Outbox)
	if err == nil {
		e.lead(outbox)
	}
	return err
}
