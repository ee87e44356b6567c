package webhook

import (
	"context"
	"strings"
	"time"

	"latlng/internal/destination"
	"latlng/internal/destination/router"
	"latlng/internal/serial"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/policy"
)

const (
	maxErrorBytes = 256
	leaseExpired  = "timeout: the lease expired"
)

// An outcome is how one attempt ended.
type outcome struct {
	began, ended int64
	results      []destination.Result // one for each job
	timedOut     bool                 // at any of the URLs
	abandoned    bool                 // we gave up, not the receiver, so it is no attempt at all
}

// attempt returns what the ledger keeps of one job's result.
func (o *outcome) attempt(i int) record.Attempt {
	r := &o.results[i]
	return record.Attempt{
		Time: o.began, Duration: time.Duration(o.ended - o.began), Status: r.Status,
		Error: readable(r.Error[:min(len(r.Error), maxErrorBytes)]), Reply: readable(string(r.Reply)),
	}
}

func readable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func newRouter(c *Config, idle int) *router.Router {
	return router.New(destination.Config{
		Networks: destination.Networks{Deny: c.DenyNetworks, Allow: c.AllowNetworks},
		RootCAs:  c.RootCAs, Proxy: c.Proxy, ClientCertificate: c.ClientCertificate,
		MaxReply: c.MaxReplyBytes,
		MaxIdle:  idle,
		Dial:     c.Dial,
		Publish:  c.Publish,
	})
}

// A courier makes one attempt at a time, and keeps its buffers from each to the next.
type courier struct {
	router  *router.Router
	mailbox *mailbox

	request destination.Request
	results []destination.Result
	left    []int // the places, among the attempt's jobs, of request.Messages
}

// serve runs the attempts of a lane until the channel is closed.
func (c *courier) serve(leases <-chan *lease, waitSynced func(uint64) error) {
	for l := range leases {
		if waitSynced(l.seq) == nil {
			for _, j := range l.jobs {
				c.add(j.Job())
			}
			c.attempt(l.ctx, l.settings, l.timeout(), &l.outcome)
		} else {
			l.outcome.abandoned = true
		}
		c.mailbox.report(l)
	}
}

// add makes a job part of the next attempt.
func (c *courier) add(job record.WebhookEnqueue) {
	c.left = append(c.left, len(c.left))
	c.request.Messages = append(c.request.Messages, destination.Message{
		Job: serial.ID{Start: job.Start, Number: job.Job}, Event: serial.ID{Start: job.Start, Number: job.Event},
		Key: job.Key, ID: job.ID, Ordered: job.Order != 0, Body: job.Body,
	})
}

// attempt tries the URLs in turn, each with the jobs that the earlier ones did not take. Each gets an
// equal part of the time that is left, so that one which hangs cannot keep the next from being tried.
func (c *courier) attempt(ctx context.Context, s *settings, timeout time.Duration, o *outcome) {
	now, d, r := time.Now(), &s.definition.Delivery, &c.request
	end := now.Add(timeout)
	all := r.Messages
	*o = outcome{began: now.UnixNano(), results: append(o.results[:0], make([]destination.Result, len(all))...)}
	r.Headers, r.Batched, r.Restricted, r.SigningKeys = d.Headers, d.Batch > 0, d.Restricted, r.SigningKeys[:0]
	for _, k := range s.keys {
		if o.began < k.until {
			r.SigningKeys = append(r.SigningKeys, k.key)
		}
	}
	if s.err != nil {
		destination.Fill(o.results, destination.Result{Fault: destination.Unreachable, Error: s.err.Error()})
	}
	for i := 0; i < len(s.targets) && s.err == nil && len(r.Messages) > 0; i++ {
		r.Deadline = now.Add(end.Sub(now) / time.Duration(len(s.targets)-i))
		c.results = append(c.results[:0], make([]destination.Result, len(r.Messages))...)
		if target := s.targets[i]; target.Stream != "" {
			c.results[0] = c.mailbox.offer(ctx, &s.definition, target.Stream, r)
		} else {
			c.router.Send(ctx, target, r, c.results)
		}
		now = time.Now()
		c.keepFailed(s, o, i > 0)
	}
	o.ended, o.abandoned = now.UnixNano(), len(r.Messages) > 0 && ctx.Err() != nil
	clear(all)
	r.Messages, c.left = all[:0], c.left[:0]
}

// keepFailed notes the results of one URL, and leaves in the request the jobs that it did not take.
func (c *courier) keepFailed(s *settings, o *outcome, failover bool) {
	r, failed := &c.request, 0
	for i, result := range c.results {
		if result.Fault == destination.Timeout {
			if o.timedOut = true; s.leaseBound {
				result.Error = leaseExpired
			}
		}
		earlier := &o.results[c.left[i]]
		if result.Fault != destination.None {
			if failover {
				result.Fault, result.RetryAfter = combine(earlier.Fault, result.Fault), max(earlier.RetryAfter, result.RetryAfter)
			}
			r.Messages[failed], c.left[failed] = r.Messages[i], c.left[i]
			failed++
		}
		*earlier = result
	}
	r.Messages, c.left = r.Messages[:failed], c.left[:failed]
}

// combine returns the fault of a job that two URLs have failed. The job is to blame only if neither
// may be, and the endpoint is gone only if both are.
func combine(first, second destination.Fault) destination.Fault {
	switch {
	case first == destination.Shortage || second == destination.Gone:
		return first
	case second == destination.Shortage || first == destination.Gone:
		return second
	case policy.MayBeEndpoints(first) && (!policy.MayBeEndpoints(second) || second == destination.Unreachable):
		return first
	}
	return second
}
