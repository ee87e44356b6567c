// Package http POSTs webhooks over kept HTTP/1.1 connections.
//
// The calling goroutine writes the request and reads the reply itself, with net/http's parser. That
// takes well under half the CPU of an http.Client, which hands each request between three
// goroutines. It follows no redirect, and reads a bounded amount of any reply.
package http

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"sync"
	"time"

	"latlng/internal/destination"
)

// A Client serves all webhooks. It is safe for concurrent use.
type Client struct {
	maxReply             int
	ordinary, restricted connector
	idle                 pool
}

// New returns a Client with no connection yet. It calls closeIdle when the process is out of sockets.
func New(c *destination.Config, closeIdle func()) *Client {
	return &Client{
		maxReply:   c.MaxReply,
		ordinary:   newConnector(destination.Dialer{Config: c, CloseIdle: closeIdle}),
		restricted: newConnector(destination.Dialer{Config: c, CloseIdle: closeIdle, Restricted: true}),
		idle:       pool{limit: c.MaxIdle},
	}
}

// CloseIdle closes the kept connections.
func (c *Client) CloseIdle() { c.idle.empty(false) }

// Close closes the kept connections, and those in use as their requests end.
func (c *Client) Close() { c.idle.empty(true) }

var drafts = sync.Pool{New: func() any { return new(draft) }}

// Send POSTs the request's messages, which all share the result.
func (c *Client) Send(ctx context.Context, t *Target, r *destination.Request) destination.Result {
	if err := ctx.Err(); err != nil {
		return destination.Failure(destination.Unreachable, err)
	}
	now, d := time.Now(), drafts.Get().(*draft)
	defer func() {
		d.body = nil
		drafts.Put(d)
	}()
	d.compose(t, r, now)

	to := route{t.address, t.secure, r.Restricted}
	if kept := c.idle.take(to, now); kept != nil {
		if reply, err := c.exchange(ctx, kept, d, r.Deadline); !stale(&reply, err) || ctx.Err() != nil {
			return outcome(ctx, kept, &reply, err)
		}
	}
	connector := &c.ordinary
	if r.Restricted {
		connector = &c.restricted
	}
	fresh, err := connector.connect(ctx, to, r.Deadline)
	if err != nil {
		return destination.Failure(destination.Unreachable, cmp.Or(ctx.Err(), err))
	}
	reply, err := c.exchange(ctx, fresh, d, r.Deadline)
	return outcome(ctx, fresh, &reply, err)
}

// stale reports whether an exchange on a kept connection says nothing about its request, which then
// gets a new one. While the connection was idle the receiver may have closed it, silently or with a
// 408, or sent stray bytes. Of two responses, the first may have crossed the request on its way.
func stale(r *reply, err error) bool {
	if err == nil {
		return r.status == http.StatusRequestTimeout || r.followed
	}
	return !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, errLongHead)
}

func outcome(ctx context.Context, on *conn, r *reply, err error) destination.Result {
	switch {
	case err != nil:
		return destination.Failure(destination.Unavailable, cmp.Or(ctx.Err(), err))
	case r.status == http.StatusProxyAuthRequired && on.origin != "":
		return destination.Failure(destination.Unreachable, errors.New("proxy: "+statusText(r.status)))
	}
	return r.result()
}

// exchange runs one request on a connection, then keeps or closes it.
func (c *Client) exchange(ctx context.Context, on *conn, d *draft, deadline time.Time) (reply, error) {
	stop := context.AfterFunc(ctx, on.close)
	reply, reusable, err := on.roundTrip(d, deadline, c.maxReply)
	failing := reply.status >= http.StatusInternalServerError
	if stop() && reusable && !failing {
		c.idle.keep(on)
	} else {
		on.close()
	}
	// A server that answers 5xx may have been replaced. Any connection that is kept leads back to it,
	// and would cost the job another attempt.
	if failing {
		c.idle.drop(on.route)
	}
	return reply, err
}
