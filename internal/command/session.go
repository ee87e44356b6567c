package command

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"latlng/internal/access"
	"latlng/internal/lang/query"
	"latlng/resp"
)

// These bound the writes that share one hold of the lock, and so how long a
// pipeline keeps other clients waiting.
const (
	maxRun        = 256
	maxRunReplies = 1 << 20 // bytes
	maxRunTime    = 5 * time.Millisecond
)

// A Session is the state of one RESP connection. Unless noted, its fields belong
// to the connection's goroutine.
type Session struct {
	service *Service
	conn    *resp.Conn
	opened  time.Time

	transaction *transaction // nil outside MULTI
	stopLive    func()       // set while a live fence has the connection

	// login is nil until AUTH. A reload replaces it, and listener, from another goroutine.
	login atomic.Pointer[access.User]
	// listener is the user as of the last AUTH or request for pushes. Publishers read it.
	listener atomic.Pointer[access.User]
	// client is replaced whole, since CLIENT LIST reads it from other connections.
	client atomic.Pointer[clientInfo]
}

func (s *Service) open(conn *resp.Conn) resp.Handler {
	session := &Session{service: s, conn: conn, opened: time.Now()}
	session.client.Store(&clientInfo{})
	return session
}

// user returns who the client is, or nil if it has yet to authenticate.
func (s *Session) user() *access.User {
	if user := s.login.Load(); user != nil {
		return user
	}
	return s.service.settings.Current().Access.Anonymous(access.RESP)
}

// Authenticated implements resp.Handler.
func (s *Session) Authenticated() bool { return s.user() != nil }

// Close implements resp.Handler.
func (s *Session) Close() {
	if s.stopLive != nil {
		s.stopLive()
	}
	s.service.monitors.remove(s.conn)
}

// A workspace is the memory that running requests takes. It is pooled, so that
// a pipeline allocates nothing and an idle connection holds nothing.
type workspace struct {
	parser parser
	arena  arena
	steps  []step
	call   call
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Handle implements resp.Handler. It answers one request, or a run of writes.
func (s *Session) Handle(requests []resp.Request) int {
	if s.stopLive != nil {
		s.conn.Quit()
		return 1
	}
	ws, user := workspaces.Get().(*workspace), s.user()
	p, x := &ws.parser, &ws.call
	*p = parser{service: s.service, user: user, arena: &ws.arena}
	*x = call{service: s.service, user: user, session: s, reply: s.conn.Writer(), seq: s.conn.Seq()}

	switch {
	case s.transaction != nil:
		ws.steps = append(ws.steps, s.transaction.intercept(p, requests[0]))
	case s.subscribed():
		ws.steps = append(ws.steps, whileSubscribed(p.prepare(requests[0])))
	default:
		ws.prepareRun(requests)
	}
	n := len(ws.steps)
	x.alone = n == 1
	var locked time.Time
	for i := range ws.steps {
		st := &ws.steps[i]
		if st.err == nil && x.db == nil {
			if x.lock(st.mode); !x.alone {
				locked = time.Now()
			}
		}
		if i%prefetchStep == 0 && x.db != nil {
			ws.arena.prefetch(x.db, i)
		}
		x.answer(st)
		// RETURN can make replies large. The rest of the run is prepared again.
		if len(x.reply.Bytes()) > maxRunReplies {
			n = i + 1
			break
		}
		if x.tx != nil && !x.alone && (x.tx.Heavy() || mayBeSlow(st, i) && time.Since(locked) > maxRunTime) {
			x.unlock()
		}
	}
	s.conn.DependOn(x.finish())
	s.conn.Retain(s.transaction.retained())

	clear(ws.steps)
	ws.steps, *p, *x = ws.steps[:0], parser{}, call{}
	ws.arena.reset()
	workspaces.Put(ws)
	return n
}

// mayBeSlow says whether to look at the clock after a step of a run. That is too dear for each SET of a point.
func mayBeSlow(st *step, i int) bool {
	set, _ := st.command.(*Set)
	if add, ok := st.command.(*geoAdd); ok {
		set = add.one
	}
	return set == nil || i%prefetchStep == prefetchStep-1 || !set.Geometry.Small()
}

// prepareRun prepares the first request and, if it is a write, the writes that
// directly follow it.
func (ws *workspace) prepareRun(requests []resp.Request) {
	ws.steps = append(ws.steps, ws.parser.prepare(requests[0]))
	if !joinsRun(ws.steps[0].spec) {
		return
	}
	for _, words := range requests[1:min(len(requests), maxRun)] {
		spec, arguments, _ := lookup(words)
		if !joinsRun(spec) {
			return
		}
		ws.steps = append(ws.steps, ws.parser.prepareAs(spec, words, arguments))
	}
}

func joinsRun(s *spec) bool { return s != nil && s.mode == modeWrite && !s.is(flagScript) }

// subscribed reports whether the connection is in subscriber mode, where replies
// could be mistaken for messages. RESP3 tells them apart, and has no such mode.
func (s *Session) subscribed() bool {
	return s.subscriptions() > 0 && !s.conn.Writer().Format().RESP3
}

func (s *Session) subscriptions() int {
	return s.conn.Subscriptions(resp.ByName) + s.conn.Subscriptions(resp.ByPattern)
}

func whileSubscribed(st step) step {
	if st.err == nil && !st.spec.is(flagSubscribed) {
		//nolint:staticcheck // Redis's words, which clients match.
		st.err = fmt.Errorf("Can't execute '%s': only (P)SUBSCRIBE / (P)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context",
			strings.ToLower(st.spec.name))
	}
	return st
}

// goLive gives the connection over to a live fence. Its events follow the
// current reply, and any further request closes the connection. A search that
// calls this has set p.step.mode to modeSession.
func (s *Session) goLive(q *query.Query) {
	s.listenAs(s.user())
	s.conn.HoldPushes()
	s.stopLive = s.service.engine.Watch(q, s.conn.Push, s.conn)
	s.conn.Writer().Extra("live").Bool(true)
}
