package webhook

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"latlng/internal/destination/sender"
	"latlng/internal/serial"
	"latlng/internal/storage/record"
)

const maxErrorBytes = 256

var errLeaseExpired = errors.New("timeout: the lease expired")

// An outcome is how one attempt ended.
type outcome struct {
	record.Attempt
	retryAfter time.Duration
	timedOut   bool
	gone       bool // every URL answered 410
	abandoned  bool // we gave up, not the receiver, so it is no attempt at all
}

func (o *outcome) succeeded() bool { return o.Error == "" && !o.abandoned }

// A courier makes attempts. It is safe for concurrent use.
type courier struct {
	config *Config
	sender *sender.Sender
}

func newCourier(c *Config) *courier {
	return &courier{c, sender.New(sender.Config{
		Networks: sender.Networks{Deny: c.DenyNetworks, Allow: c.AllowNetworks},
		RootCAs:  c.RootCAs,
		MaxReply: c.MaxReplyBytes,
		MaxIdle:  2 * (c.Geofence.Concurrency + c.Subscription.Concurrency),
		Dial:     c.Dial,
	})}
}

// serve runs the attempts of a lane, one at a time, until the channel is closed.
func (c *courier) serve(leases <-chan *lease, m *mailbox) {
	var header []byte
	for l := range leases {
		if c.config.Log.WaitSynced(l.gate) == nil {
			header = appendHeader(header[:0], l.settings, &l.job, time.Now())
			l.outcome = c.attempt(l.ctx, l.settings, header, l.job.Body)
		} else {
			l.outcome.abandoned = true
		}
		m.report(l)
	}
}

// attempt tries the URLs in turn. Each gets an equal part of the time that is left, so that one
// which hangs cannot keep the next from being tried. The lease is enforced as the connection's
// deadline, which leaves no way for a result to arrive after it.
func (c *courier) attempt(ctx context.Context, s *settings, header, body []byte) outcome {
	start := time.Now()
	end := start.Add(min(s.timeout, c.config.Lease))
	request := sender.Request{Restricted: s.definition.Delivery.Restricted, Header: header, Body: body}
	o := outcome{Attempt: record.Attempt{Time: start.UnixNano()}, gone: s.err == nil}
	var reply sender.Reply
	err, now := s.err, start
	for i := 0; i < len(s.targets) && s.err == nil && reply.Status/100 != 2; i++ {
		request.Target = s.targets[i]
		request.Deadline = now.Add(end.Sub(now) / time.Duration(len(s.targets)-i))
		reply, err = c.sender.Post(ctx, &request)
		now = time.Now()
		o.timedOut = o.timedOut || errors.Is(err, sender.ErrTimeout)
		o.gone = o.gone && reply.Status == http.StatusGone
		if reply.RetryAfter != "" {
			o.retryAfter = max(o.retryAfter, parseRetryAfter(reply.RetryAfter, now))
		}
	}
	if errors.Is(err, sender.ErrTimeout) && c.config.Lease < s.timeout {
		err = errLeaseExpired
	}
	o.Duration, o.Status, o.Reply = now.Sub(start), reply.Status, readable(string(reply.Start))
	switch {
	case err != nil:
		text := err.Error()
		o.Error, o.abandoned = readable(text[:min(len(text), maxErrorBytes)]), ctx.Err() != nil
	case reply.Status/100 != 2:
		o.Error = strings.TrimSpace("HTTP " + strconv.Itoa(reply.Status) + " " + http.StatusText(reply.Status))
	}
	return o
}

func readable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// appendHeader appends the header lines of one attempt.
func appendHeader(b []byte, s *settings, job *record.WebhookEnqueue, now time.Time) []byte {
	b = append(append(b, s.header...), "X-LatLng-Job-Id: "...)
	b = serial.ID{Start: job.Start, Number: job.Job}.AppendJob(b)
	b = append(b, "\r\nX-LatLng-Event-Id: "...)
	mark := len(b)
	b = serial.ID{Start: job.Start, Number: job.Event}.AppendEvent(b)
	if s.key != nil {
		id, timestamp := b[mark:], strconv.AppendInt(nil, now.Unix(), 10)
		b = append(append(b, "\r\nwebhook-id: "...), id...)
		b = append(append(b, "\r\nwebhook-timestamp: "...), timestamp...)
		b = appendSignature(append(b, "\r\nwebhook-signature: "...), s.key, id, timestamp, job.Body)
		if s.oldKey != nil && now.UnixNano() < s.definition.Delivery.OldSecretUntil {
			b = appendSignature(append(b, ' '), s.oldKey, id, timestamp, job.Body)
		}
	}
	return append(b, "\r\n"...)
}
