package engine

import (
	"cmp"
	"errors"
	"slices"
)

// overdue holds a collection's objects whose expiry must wait, because a hook's queue has no room for
// its event. The collection's timers skip them, so that they hold up no other. There is a list for
// each hook, and only its first object is tried again until that one goes.
type overdue []*overdueList

type overdueList struct {
	hook    uint64
	retryAt int64
	objects []overdueObject // in the order of their deadlines; never empty
}

type overdueObject struct {
	id       string
	deadline int64
}

func (o *overdue) add(hook uint64, object overdueObject, retryAt int64) {
	i := slices.IndexFunc(*o, func(l *overdueList) bool { return l.hook == hook })
	if i < 0 {
		i, *o = len(*o), append(*o, &overdueList{hook: hook, retryAt: retryAt})
	}
	(*o)[i].objects = append((*o)[i].objects, object)
}

// next returns the list that is to be tried first, or nil.
func (o overdue) next() *overdueList {
	if len(o) == 0 {
		return nil
	}
	return slices.MinFunc(o, func(a, b *overdueList) int { return cmp.Compare(a.retryAt, b.retryAt) })
}

func (o *overdue) dropFirst(l *overdueList) {
	if l.objects[0], l.objects = (overdueObject{}), l.objects[1:]; len(l.objects) == 0 {
		*o = slices.DeleteFunc(*o, func(other *overdueList) bool { return other == l })
	}
}

func (o overdue) hasBefore(deadline int64) bool {
	return slices.ContainsFunc(o, func(l *overdueList) bool { return l.objects[0].deadline < deadline })
}

// expireFirst expires the object for which the collection was woken, if there is one, and sets the
// next wake-up.
func (tx *Tx) expireFirst(c *keyed) {
	s := &tx.e.mu.state
	var err error
	if l := c.overdue.next(); l != nil && l.retryAt <= c.wakeAt {
		err = tx.expireOverdue(c, l)
	} else if id, deadline, ok := c.NextDeadline(); ok && deadline <= c.wakeAt {
		c.View().Get(id, &tx.old)
		err = tx.expire(c, []byte(c.key), id)
		if full, ok := errors.AsType[queueFullError](err); ok {
			c.overdue.add(full.hook.ID, overdueObject{string(id), deadline}, tx.postponed(err))
			c.SkipDeadline()
			err = nil
		}
	}
	if err != nil { // the disk is full, for every object alike
		s.setWake(c, tx.postponed(err))
		return
	}
	_, next, _ := c.NextDeadline()
	if l := c.overdue.next(); l != nil && c.View().Len() > 0 && (next == 0 || l.retryAt < next) {
		next = l.retryAt
	}
	s.setWake(c, next)
}

func (tx *Tx) expireOverdue(c *keyed, l *overdueList) error {
	first := l.objects[0]
	// A write may have expired it meanwhile, and put another in its place.
	if id := []byte(first.id); c.View().Get(id, &tx.old) && tx.old.Deadline == first.deadline {
		err := tx.expire(c, []byte(c.key), id)
		switch full, isFull := errors.AsType[queueFullError](err); {
		case isFull && full.hook.ID == l.hook:
			l.retryAt = tx.postponed(err)
			return nil
		case isFull:
			c.overdue.add(full.hook.ID, first, tx.postponed(err))
		case err != nil:
			return err
		}
	}
	c.overdue.dropFirst(l)
	return nil
}
