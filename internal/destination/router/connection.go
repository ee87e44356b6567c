package router

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"latlng/internal/destination"
)

const (
	// patience is how long a broker has to let a connection open, or to answer a message after its
	// deadline. It is under idleTime, so an idle connection has nothing in flight.
	patience = 20 * time.Second
	// farewell is how long it has to answer a goodbye.
	farewell = time.Second
)

var (
	timedOut = destination.Failure(destination.Timeout, os.ErrDeadlineExceeded)
	heldBack = destination.Failure(destination.Timeout, errors.New("timeout: the broker has yet to answer for an earlier attempt"))
)

// A connection carries a broker's requests until its link breaks.
//
// A message that misses its deadline may still arrive: it is in the client's buffer, on the network
// or in the broker. If its retry and then its successor went by another way, such as a new connection,
// it could arrive behind them. So a timeout closes nothing. The message is overdue, and its object is
// sent nothing more until the broker answers for it, or patience ends and the link is broken.
type connection struct {
	broker destination.Broker
	link   *destination.Link

	ready   chan struct{} // closed once conn is set
	conn    destination.Conn
	retired chan struct{}

	mu      sync.Mutex
	late    int                              // flights that are past their deadline
	overdue map[object][]*destination.Flight // several, if hooks share the URL
}

type object struct{ key, id string }

func objectOf(m *destination.Message) object { return object{string(m.Key), string(m.ID)} }

func newConnection(d destination.Dialer, broker destination.Broker) *connection {
	return &connection{
		broker: broker, link: destination.NewLink(d),
		ready: make(chan struct{}), retired: make(chan struct{}), overdue: map[object][]*destination.Flight{},
	}
}

// run is the connection's life. Connecting belongs to no one request, since many wait for it and each
// has its own deadline.
func (c *connection) run() {
	defer c.survive()
	limit := time.AfterFunc(patience, func() { c.link.Break(timedOut) })
	conn, err := c.broker.Connect(c.link)
	limit.Stop()
	if err != nil {
		c.link.Break(destination.Failure(destination.Unreachable, err))
		return
	}
	c.conn = conn
	close(c.ready)
	select {
	case <-c.link.Context().Done():
	case <-c.retired:
	}
	defer limit.Stop()
	limit.Reset(farewell)
	conn.Close()
	c.link.Fail(nil)
}

// survive turns a client's panic into a broken link. The AWS SDK, for one, panics at a reply that lacks an id.
func (c *connection) survive() {
	if cause := recover(); cause != nil {
		c.link.Fail(fmt.Errorf("the client failed, perhaps at a malformed reply: %v", cause))
	}
}

func (c *connection) broken() bool {
	_, broken := c.link.Cause()
	return broken
}

// quiet reports whether a connection that no request is using is open, and has nothing in flight.
func (c *connection) quiet() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.ready:
		return c.late == 0
	default:
		return false
	}
}

// retire closes a connection that will get no more requests.
func (c *connection) retire() {
	if c.quiet() {
		c.link.Leave()
	} else {
		c.link.Fail(nil)
	}
	close(c.retired)
}

// await waits for a signal. If it is not given, it returns the result for what was waiting.
func (c *connection) await(ctx context.Context, signal <-chan struct{}) (failure destination.Result, ok bool) {
	select {
	case <-signal:
		return destination.Result{}, true
	case <-c.link.Context().Done():
		failure, _ = c.link.Cause()
		return failure, false
	case <-ctx.Done():
		return destination.Failure(destination.Unavailable, ctx.Err()), false
	}
}

func (c *connection) send(ctx context.Context, r *destination.Request, results []destination.Result) {
	failure, ok := c.await(ctx, c.ready)
	messages, places := r.Messages, []int(nil)
	for ok {
		var obstacle *destination.Flight
		if messages, places, obstacle = c.sendable(r.Messages); len(messages) > 0 {
			break
		}
		failure, ok = c.await(ctx, obstacle.Done())
	}
	if !ok {
		destination.Fill(results, failure)
		return
	}
	if places != nil {
		destination.Fill(results, heldBack)
	}

	f := destination.NewFlight(messages, r.Headers)
	go func() {
		defer c.survive()
		c.conn.Send(f)
	}()
	failure, _ = c.await(ctx, f.Done())
	var unanswered []object
	answered := true
	for i := range messages {
		result, settled := f.Result(i)
		// The broker may answer during this loop, and in order means that no success follows a failure.
		if answered = settled && (answered || !c.broker.Limits().InOrder); !answered {
			result, unanswered = failure, append(unanswered, objectOf(&messages[i]))
		}
		if places != nil {
			i = places[i]
		}
		results[i] = result
	}
	if len(unanswered) > 0 && !c.broken() {
		c.watch(f, unanswered)
	}
}

// sendable returns the messages that no overdue one holds back. If some are held back, it also
// returns the places of the others, and a flight that is in the way.
func (c *connection) sendable(all []destination.Message) (messages []destination.Message, places []int, obstacle *destination.Flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.overdue) == 0 {
		return all, nil, nil
	}
	for i := range all {
		flights := c.overdue[objectOf(&all[i])]
		if open := slices.IndexFunc(flights, isOpen); open < 0 || !all[i].Ordered {
			messages, places = append(messages, all[i]), append(places, i)
		} else if obstacle = flights[open]; c.broker.Limits().InOrder {
			break
		}
	}
	return messages, places, obstacle
}

func isOpen(f *destination.Flight) bool {
	select {
	case <-f.Done():
		return false
	default:
		return true
	}
}

// watch holds back the objects of a flight that missed its deadline, until it ends.
func (c *connection) watch(f *destination.Flight, objects []object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.late++
	for _, o := range objects {
		c.overdue[o] = append(c.overdue[o], f)
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if _, ok := c.await(ctx, f.Done()); !ok {
			c.link.Break(timedOut)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.late--
		for _, o := range objects {
			if c.overdue[o] = slices.DeleteFunc(c.overdue[o], func(other *destination.Flight) bool { return other == f }); len(c.overdue[o]) == 0 {
				delete(c.overdue, o)
			}
		}
	}()
}
