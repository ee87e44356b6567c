package webhook

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"latlng/internal/destination/router"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/policy"
	"latlng/webhook/internal/schedule"
)

const subscriptionTimeout = 10 * time.Second

// defaults are the settings that hooks fall back on, and that can change while the outbox runs.
type defaults struct {
	timeout, lease time.Duration
	retry          policy.Retry
}

func defaultsOf(c *Config) defaults {
	return defaults{c.Timeout, c.Lease, policy.Retry{Retries: c.Retries, Initial: c.InitialBackoff, Longest: c.MaxBackoff, Hold: c.Hold}}
}

// settings is a hook's definition with its defaults filled in, ready for sending. It never changes,
// so an attempt can use it while the hook moves on to another.
type settings struct {
	definition record.Hook
	targets    []*router.Endpoint
	urls       string // without credentials
	keys       []signingKey
	timeout    time.Duration
	leaseBound bool // the timeout is the lease, which is shorter than the hook asked for
	retry      policy.Retry
	err        error // why no attempt can be made
}

func newSettings(h record.Hook, server *defaults) *settings {
	d := &h.Delivery
	s := &settings{definition: h, retry: server.retry.For(&h)}

	// Registration has checked all this. Should a log hold a definition that no longer passes,
	// its attempts fail with the reason, and its jobs wait for it to be corrected.
	var errs [3]error
	s.targets, errs[0] = parseURLs(d)
	s.keys, errs[1] = signingKeys(d)
	errs[2] = checkHeaders(d.Headers, false)
	s.err = errors.Join(errs[:]...)
	names := make([]string, len(s.targets))
	for i, t := range s.targets {
		names[i] = t.Name
	}
	s.urls = strings.Join(names, ",")

	switch {
	case s.stream() != "":
		s.timeout = cmp.Or(d.Timeout, server.lease)
		return s
	case h.Lane() == record.LaneSubscription:
		s.timeout = cmp.Or(d.Timeout, subscriptionTimeout)
	default:
		s.timeout = cmp.Or(d.Timeout, server.timeout)
	}
	s.timeout, s.leaseBound = min(s.timeout, server.lease), server.lease < s.timeout
	return s
}

// stream returns the name of the stream that is the hook's only endpoint, if one is.
func (s *settings) stream() string {
	if len(s.targets) != 1 {
		return ""
	}
	return s.targets[0].Stream
}

// host returns the address of the first endpoint.
func (s *settings) host() string {
	if len(s.targets) == 0 {
		return ""
	}
	return s.targets[0].Address
}

// options returns what the scheduler needs, less the endpoint and the pause. An attempt may be
// sent to any of the endpoints, so it keeps to the limits of all.
func (s *settings) options() schedule.Options {
	d := &s.definition.Delivery
	o := schedule.Options{Ordered: s.definition.Ordered(), Hold: s.retry.Hold, Timeout: s.timeout, Jobs: maxBatch, Bytes: math.MaxInt, InOrder: true}
	if d.Rate > 0 {
		o.Interval = time.Duration(float64(time.Second) / d.Rate)
	}
	for _, t := range s.targets {
		switch {
		case t.Stream != "":
			o.Jobs = 1
		case t.Limits.Messages == 0:
			o.Jobs = min(o.Jobs, max(1, d.Batch))
		case d.Rate > 0:
			o.Jobs = 1 // to a broker each message is an attempt
		default:
			o.Jobs = min(o.Jobs, t.Limits.Messages)
		}
		o.Bytes, o.InOrder = min(o.Bytes, t.Limits.Bytes), o.InOrder && t.Limits.InOrder
	}
	if s.err != nil {
		o.Jobs = 1
	}
	return o
}
