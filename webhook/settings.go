package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"latlng/internal/destination/sender"
	"latlng/internal/storage/record"
)

const subscriptionTimeout = 10 * time.Second

// settings is a hook's definition with its defaults filled in, ready for sending. It never changes,
// so an attempt can use it while the hook moves on to another.
type settings struct {
	definition  record.Hook
	targets     []*sender.Target
	urls        string // without credentials
	host        string // of the first URL
	header      []byte // the lines that are the same in every request
	key, oldKey []byte
	timeout     time.Duration
	retry       retryPolicy
	interval    time.Duration // between the starts of attempts
	err         error         // why no attempt can be made
}

// withoutFence drops the parts of a definition that can be large, and that delivery never reads.
func withoutFence(h record.Hook) record.Hook {
	h.Search, h.Scripts, h.Meta = nil, nil, nil
	return h
}

func newSettings(h record.Hook, c *Config) *settings {
	d := &h.Delivery
	s := &settings{definition: h, timeout: cmp.Or(d.Timeout, c.Timeout), retry: newRetryPolicy(&h, c)}
	if h.Lane() == record.LaneSubscription {
		s.timeout = cmp.Or(d.Timeout, subscriptionTimeout)
	}
	if d.Rate > 0 {
		s.interval = time.Duration(float64(time.Second) / d.Rate)
	}

	// Registration has checked all this. Should a log hold a definition that no longer passes,
	// its attempts fail with the reason, and its jobs wait for it to be corrected.
	var errs [4]error
	s.targets, errs[0] = parseURLs(d.URLs)
	s.key, errs[1] = signingKey(d.Secret)
	s.oldKey, errs[2] = signingKey(d.OldSecret)
	errs[3] = checkHeaders(d.Headers, false)
	s.err = errors.Join(errs[:]...)

	names := make([]string, len(s.targets))
	for i, t := range s.targets {
		names[i] = t.Name
		s.host = cmp.Or(s.host, t.Address())
	}
	s.urls = strings.Join(names, ",")
	s.header = []byte("User-Agent: latlng\r\nContent-Type: application/json\r\n")
	for _, pair := range d.Headers {
		s.header = fmt.Appendf(s.header, "%s: %s\r\n", pair.Name, pair.Value)
	}
	return s
}
