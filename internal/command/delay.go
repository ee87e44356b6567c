package command

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"latlng/internal/engine"
	"latlng/internal/lang/glob"
)

// The engine does nothing slow under its lock. It returns a Delay instead, and the command is run
// again once that is over. So a command must change nothing before its last call that can return one.

// outlast runs a command again for as long as its error is a Delay, and returns its last error.
func (x *call) outlast(err error, m mode, c command) error {
	for {
		delay, delayed := errors.AsType[*engine.Delay](err)
		switch {
		case !delayed || x.abandon != nil:
			return err
		case !x.atomic:
			x.unlock()
			x.leaveMoment()
			if err := x.service.engine.Await(delay, x.deadline); err != nil {
				return err
			}
			x.lock(m)
		case x.tx != nil && x.tx.Wrote():
			if err := x.tx.Force(delay); err != nil {
				return err
			}
		default:
			x.abandon = delay
			return err
		}
		x.reply.Restart()
		err = c.run(x)
	}
}

// atomically runs commands between which no other client may come. If one of them is delayed before
// any has written, the run is given up, and the Delay is returned so that all of it begins again.
func (x *call) atomically(run func() error) error {
	if x.atomic {
		return run()
	}
	deferred := len(x.deferred)
	x.atomic = true
	defer func() { x.atomic, x.abandon = false, nil }()
	err := run()
	if x.abandon != nil {
		x.deferred, err = x.deferred[:deferred], x.abandon
	}
	return err
}

// foresee returns the first Delay that some steps can be seen to meet. Once one of them has written,
// a Delay would have to be sat out under the lock.
func (x *call) foresee(steps []step) error {
	for i := range steps {
		if err := x.foreseeStep(&steps[i]); err != nil {
			return err
		}
	}
	return nil
}

func (x *call) foreseeStep(st *step) (err error) {
	switch c := st.command.(type) {
	case *Set:
		if x.allow(c.Key) == nil {
			return x.tx.Rehearse(&c.Set)
		}
	case *SetHook:
		if x.allow([]byte(c.Hook.ZonesFrom())) == nil {
			err = x.tx.IndexForHook(c.Hook)
		}
	case rename:
		if c.allowed(x) == nil {
			err = x.tx.IndexForRename(c.from, c.to)
		}
	case evaluation:
		return c.foresee(x)
	case *ListCollections:
		for _, key := range x.db.Unsettled() {
			if glob.Match(c.Pattern, key) && x.allow([]byte(key)) == nil {
				return x.db.Settled([]byte(key))
			}
		}
	}
	if err != nil {
		return err
	}
	if st.words != nil && (st.spec.group == groupFences || st.spec.group == groupSearches) {
		if err := x.foreseeNamed(st.words[1:], strings.HasPrefix(st.spec.name, "PDEL")); err != nil {
			return err
		}
	}
	if st.words == nil || st.spec.keys == 0 || st.spec.name == "TYPE" {
		return nil
	}
	keys := st.words[1:]
	if st.timeout != 0 {
		keys = keys[2:]
	}
	if st.spec.group == groupObjects && st.spec.name != "PDEL" {
		return x.db.SettledID(keys[0], keys[1])
	}
	if st.spec.keys != allKeys {
		keys = keys[:st.spec.keys]
	}
	for _, key := range keys {
		err = cmp.Or(err, x.db.Settled(key))
	}
	return err
}

// foreseeNamed is for commands that may name a collection, or one of its fences, in any of their words.
// One that picks fences by a pattern could mean any.
func (x *call) foreseeNamed(words [][]byte, byPattern bool) error {
	for _, key := range x.db.Unsettled() {
		names := func(word []byte) bool {
			h := x.db.Hook(string(word))
			return string(word) == key || h != nil && (h.Key == key || h.ZonesFrom() == key)
		}
		if x.allow([]byte(key)) == nil && (byPattern || slices.ContainsFunc(words, names)) {
			return x.db.Settled([]byte(key))
		}
	}
	return nil
}

var wholeCollection = regexp.MustCompile(`(?i)\b(SCAN|SEARCH|NEARBY|WITHIN|INTERSECTS|BOUNDS|STATS|DROP|RENAME(NX)?|PDEL|ZCARD|GEOSEARCH|GEORADIUS\w*)\b`)

// foresee guesses what a script will touch: in the collections among its keys, the ids among its
// inputs, or all of them if it mentions a command that takes a whole collection.
func (e evaluation) foresee(x *call) error {
	for _, key := range e.keys {
		if x.db.Settled(key) == nil || x.allow(key) != nil {
			continue
		}
		if e.program == nil {
			e.program, _ = x.service.scripts.Find(e.sha)
		}
		if e.program != nil && wholeCollection.MatchString(e.program.Source) {
			return x.db.Settled(key)
		}
		for _, id := range slices.Concat(e.keys, e.argv) {
			if err := x.db.SettledID(key, id); err != nil {
				return err
			}
		}
	}
	return nil
}
