package command

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"latlng/collection"
	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/lang/args"
	"latlng/internal/lang/script"
	"latlng/resp"
)

// ErrTimeout says that a command ran for longer than TIMEOUT allowed.
var ErrTimeout = engine.ErrDeadline

// A call is what commands run in: one user, and one hold of the engine's lock.
type call struct {
	service *Service
	user    *access.User
	session *Session // nil under Service.Do
	reply   *resp.Writer

	db       *engine.Reader    // nil without a lock
	tx       *engine.Tx        // nil without the exclusive lock
	deadline time.Time         // of the running command, by TIMEOUT; zero for none
	object   collection.Object // for a command to read into

	reader    engine.Reader // what db points to under the shared lock
	alone     bool          // no other command will need the lock, so it may be given up early
	seq       uint64        // what the replies depend on
	snapshots []*collection.View
	deferred  []func(seq uint64)

	moment   *engine.Moment  // if set, collections are read from it while there is no lock
	atomic   bool            // within a run of commands between which no other client may come
	abandon  error           // why that run is to be given up before it has written, and begun again
	prepared engine.Prepared // for the running command
}

// lock takes what the mode needs. Every lock is followed by one finish.
func (x *call) lock(m mode) {
	switch m {
	case modeRead:
		x.reader = x.service.engine.Read()
		x.db = &x.reader
	case modeWrite:
		x.tx = x.service.engine.Begin(x.user.Account)
		x.db = &x.tx.Reader
		x.tx.Use(&x.prepared)
	}
}

func (x *call) unlock() {
	switch {
	case x.tx != nil:
		x.dependOn(x.tx.Commit())
	case x.db != nil:
		x.dependOn(x.db.Close())
	}
	x.db, x.tx = nil, nil
}

// finish ends the call, and returns what its replies must wait for.
func (x *call) finish() uint64 {
	x.unlock()
	x.leaveMoment()
	x.prepared.Reset()
	for _, snapshot := range x.snapshots {
		snapshot.Release()
	}
	for _, f := range x.deferred {
		f(x.seq)
	}
	x.snapshots, x.deferred = nil, nil
	return x.seq
}

// dependOn holds the replies at the gate until seq is durable.
func (x *call) dependOn(seq uint64) { x.seq = max(x.seq, seq) }

// later runs f once the lock is released, with what the call depends on.
func (x *call) later(f func(seq uint64)) { x.deferred = append(x.deferred, f) }

// detach lets a long read go on without holding up writers: it returns a
// snapshot of the view and releases the lock, after which db and all that came
// from it must not be used. In a transaction or a script it returns the view.
func (x *call) detach(view *collection.View) *collection.View {
	if !x.alone || x.db == nil || x.tx != nil {
		return view
	}
	snapshot := view.Snapshot()
	x.snapshots = append(x.snapshots, snapshot)
	x.unlock()
	return snapshot
}

// collections is what a Reader and a Moment have in common.
type collections interface {
	Collection(key []byte) *collection.View
	Keys(pattern string, yield func(key string) bool)
	Settled(key []byte) error
	SettledID(key, id []byte) error
}

func (x *call) collections() collections {
	if x.db == nil {
		return x.moment
	}
	return x.db
}

// enterMoment is detach for all collections at once. It reports whether it could release the lock.
func (x *call) enterMoment() bool {
	if !x.alone || x.db == nil || x.tx != nil {
		return false
	}
	x.moment = x.db.Moment()
	x.unlock()
	return true
}

func (x *call) leaveMoment() {
	if x.moment != nil {
		x.dependOn(x.moment.Close())
		x.moment = nil
	}
}

// allow checks that a collection is one of the user's. Every command that names
// one calls this, or view, existing or holding, before it touches the engine.
func (x *call) allow(key []byte) error { return x.user.AllowKey(access.Read, key) }

// view returns one of the user's collections, or nil if it does not exist.
func (x *call) view(key []byte) (*collection.View, error) {
	if err := x.allow(key); err != nil {
		return nil, err
	}
	if err := x.collections().Settled(key); err != nil {
		return nil, err
	}
	return x.collections().Collection(key), nil
}

// holding is existing for a command that reads one object and nothing else. Only a large delete of
// that object delays it.
func (x *call) holding(key, id []byte) (*collection.View, error) {
	if err := x.allow(key); err != nil {
		return nil, err
	}
	if err := x.collections().SettledID(key, id); err != nil {
		return nil, err
	}
	if view := x.collections().Collection(key); view != nil {
		return view, nil
	}
	return nil, engine.ErrKeyNotFound
}

// existing is view for a collection that must exist.
func (x *call) existing(key []byte) (*collection.View, error) {
	view, err := x.view(key)
	if err == nil && view == nil {
		err = engine.ErrKeyNotFound
	}
	return view, err
}

// expired reports whether the command has outrun its TIMEOUT.
func (x *call) expired() bool { return !x.deadline.IsZero() && !time.Now().Before(x.deadline) }

// answer runs a step, if it has a command, and writes one reply.
func (x *call) answer(st *step) {
	x.reply.Begin()
	err := x.execute(st)
	if own, ok := errors.AsType[script.ErrorReply](err); ok {
		x.reply.CustomError(string(own))
	} else if err != nil {
		x.reply.Error(errorText(err, st.words[0], x.reply.Format()))
	}
	x.reply.End()
}

// errorText words an error as Tile38 does.
func errorText(err error, name []byte, format resp.Format) string {
	if errors.Is(err, args.ErrCount) && !format.JSON {
		return fmt.Sprintf("wrong number of arguments for '%s' command", strings.ToLower(string(name)))
	}
	return err.Error()
}

// execute runs a step in a reply that has been begun, and accounts for it.
func (x *call) execute(st *step) error {
	switch {
	case st.spec != nil:
	case st.err != nil:
		return st.err
	default:
		return st.command.run(x) // a stand-in, which is not counted
	}
	s, err := x.service, st.err
	counters := &s.counters[st.spec.index]
	calls := counters.calls.Add(1)
	if err == nil {
		s.monitors.show(x, st)
		if s.observe != nil && calls%sampleEvery == 1 {
			began := time.Now()
			err = x.run(st)
			s.observe(st.spec.name, time.Since(began))
		} else {
			err = x.run(st)
		}
	}
	if err != nil && x.abandon == nil {
		counters.errors.Add(1)
	}
	return err
}

func (x *call) run(st *step) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = x.service.panicked(st.spec, cause)
			if st.mode == modeWrite && !st.spec.is(flagScript) {
				crash(err)
			}
		}
	}()
	if st.timeout != 0 {
		defer func(outer time.Time) { x.deadline = outer }(x.deadline)
		if deadline := time.Now().Add(st.timeout); x.deadline.IsZero() || deadline.Before(x.deadline) {
			x.deadline = deadline
		}
	}
	if err = st.command.run(x); err != nil {
		err = x.outlast(err, st.mode, st.command)
	}
	if !x.atomic {
		x.prepared.Reset()
	}
	if st.mode == modeUnlocked {
		x.dependOn(x.service.engine.Last())
	}
	if err == nil && st.mode == modeRead && x.expired() {
		return ErrTimeout
	}
	return err
}

// crash ends the process, with the engine's lock still held. A write that
// panicked may have left memory unlike the log, and only a restart rebuilds the
// one from the other. Lua and net/http would recover a panic of this goroutine.
func crash(err error) {
	go func() { panic(err) }()
	select {}
}

// errNeedsLock gives up a script that runs on a moment. Definitions and visits are not part of one.
var errNeedsLock = errors.New("the script must run under the lock")

func (s *spec) readsOnlyCollections() bool {
	return s.group == groupObjects || s.group == groupCollections || s.group == groupSearches || s.group == groupRedisGeo
}

// nested runs a command for a script: under the script's lock, on its moment, or under a lock of
// its own if the script has neither. It leaves one RESP reply in w, or returns an error.
func (x *call) nested(words [][]byte, readOnly bool, w *resp.Writer) error {
	if len(words) == 0 {
		return args.ErrCount
	}
	if x.abandon != nil {
		return x.abandon
	}
	st := x.prepareNested(words)
	if st.err == nil && st.mode == modeWrite && (readOnly || x.atomic && x.tx == nil) {
		st.err = ErrReadOnly
	}
	defer func(reply *resp.Writer, alone bool) { x.reply, x.alone = reply, alone }(x.reply, x.alone)
	x.reply, x.alone = w, x.db == nil && x.moment == nil
	switch {
	case st.err != nil:
	case x.alone:
		x.lock(st.mode)
	case x.moment == nil || st.spec.readsOnlyCollections():
	case st.spec.group == groupFences || st.spec.group == groupSubscriptions:
		x.abandon = errNeedsLock
		return x.abandon
	default: // it is about the server, which has no moments
		x.lock(st.mode)
		defer x.unlock()
	}
	w.Reset()
	w.Begin()
	err := x.execute(&st)
	if x.alone {
		x.finish()
	}
	if err != nil {
		return errors.New(errorText(err, words[0], resp.Format{}))
	}
	w.End()
	return nil
}

// prepareNested prepares a script's command. The script may hold the lock, so a command that it
// cannot run is not parsed, and parsing ends with its time.
func (x *call) prepareNested(words [][]byte) step {
	spec, arguments, err := lookup(words)
	if err != nil {
		return step{words: words, err: err}
	}
	if spec.scriptable() {
		p := parser{service: x.service, user: x.user, deadline: x.deadline}
		if st := p.prepareAs(spec, words, arguments); st.mode.nests() {
			return st
		}
	}
	return step{spec: spec, words: words, err: fmt.Errorf("'%s' command not supported in scripts", strings.ToLower(spec.name))}
}

// nests reports whether the mode can run under another command's lock.
func (m mode) nests() bool { return m <= modeWrite }
