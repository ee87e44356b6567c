package engine

import (
	"time"

	"latlng/hooks"
	"latlng/internal/storage/record"
)

// A Subscriber is a client that events are pushed to, and that is cut off if too many are unread.
type Subscriber interface {
	// Behind returns how many more bytes it has unread than it comfortably can, or 0. It must not block.
	Behind() int
}

const (
	// paceTotal is the longest that one deletion waits for its subscribers, in all.
	paceTotal = 30 * time.Second
	// paceIdle is how long a subscriber may take nothing, and still count as reading.
	paceIdle = time.Second
	pacePoll = 2 * time.Millisecond
)

// A pacer holds a deletion back while a subscriber that is reading has fallen behind. The deletion
// raises events far faster than any client takes them, and would have them all cut off.
type pacer struct {
	left    time.Duration // of paceTotal
	waiting time.Time     // when holdsBack last said yes, unless it has said no since
	// behind has those who were sent events and may have fallen behind.
	behind map[Subscriber]lag
}

type lag struct {
	bytes int
	since time.Time // when it last took anything
}

func newPacer() *pacer { return &pacer{left: paceTotal, behind: map[Subscriber]lag{}} }

// note finds out who gets the messages of a Tx that is about to commit.
func (p *pacer) note(tx *Tx) {
	e, seen := tx.e, map[*hooks.Hook]bool{}
	watch := func(s Subscriber) {
		if _, known := p.behind[s]; !known {
			p.behind[s] = lag{since: time.Now()}
		}
	}
	for _, m := range tx.messages {
		switch h := m.hook; {
		case seen[h]:
		case h.Live():
			for _, s := range e.mu.watchers[h.ID].subscribers {
				watch(s)
			}
		case h.Kind == record.Channel && e.config.Publisher != nil:
			e.config.Publisher.Subscribers(&h.Hook, watch)
		}
		seen[m.hook] = true
	}
}

// holdsBack reports whether the next step should wait.
func (p *pacer) holdsBack() (wait bool) {
	now := time.Now()
	if !p.waiting.IsZero() {
		p.left, p.waiting = p.left-now.Sub(p.waiting), time.Time{}
	}
	for s, last := range p.behind {
		bytes := s.Behind()
		if bytes == 0 {
			delete(p.behind, s)
			continue
		}
		if bytes < last.bytes {
			last.since = now
		}
		p.behind[s] = lag{bytes, last.since}
		wait = wait || p.left > 0 && now.Sub(last.since) < paceIdle
	}
	if wait {
		p.waiting = now
	}
	return wait
}
