package schedule

import (
	"slices"

	"latlng/webhook/internal/store"
)

// beginMove has the queue give up the stored jobs of hooks that have left its endpoint. Those in
// the window leave it as any closed hook's do.
func (q *queue) beginMove() { q.moving.Join(&q.moveLink) }

// move takes one step of a pass through the queue. One pass serves all the hooks that have left.
func (q *queue) move() {
	var leaving []store.Entry
	var owners []*member
	q.moved = q.scan(q.moved, caughtUp, func(items []Item) {
		for i := range items {
			it := &items[i]
			if m := q.members[it.Hook]; m.stale() && it.job == nil {
				it.Remove = true
				leaving, owners = append(leaving, *it.Entry), append(owners, m)
				leaving[len(leaving)-1].Record = slices.Clone(it.Record)
				m.inTransit++
			}
		}
	})
	for i, m := range owners {
		m.moveOut(&leaving[i])
		m.inTransit--
		m.releaseIfMoved()
	}
	if q.moved == caughtUp {
		q.moved = 0
		q.moveLink.Leave()
		for _, m := range q.members {
			if m.stale() && m.spooled+m.rows > 0 {
				q.beginMove() // it left during this pass
			}
		}
	}
}
