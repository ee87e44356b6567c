package webhook

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"latlng/internal/destination/router"
	"latlng/internal/storage/record"
)

// The limits on delivery options.
const (
	maxURLs        = 16
	maxURLBytes    = 8 << 10
	maxHeaders     = 64
	maxHeaderBytes = 32 << 10
	maxTimeout     = time.Hour
	maxRetries     = 1_000_000
	maxSchedule    = 100
	maxDelay       = 30 * 24 * time.Hour
	minRate        = 0.0001
	maxRate        = 1_000_000
	maxHold        = 365 * 24 * time.Hour
	maxBatch       = 1000
)

// reservedHeaders are those that latlng sets, or that would change the framing of a request.
var reservedHeaders = []string{
	"Connection", "Content-Encoding", "Content-Length", "Content-Type", "Expect", "Host", "Keep-Alive",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade", "User-Agent", "Webhook-Id", "Webhook-Signature", "Webhook-Timestamp",
}

// An OptionError names the delivery option at fault. It never quotes a secret, a header's value or a URL.
type OptionError struct {
	Option string // endpoint, secret, header, timeout, retries, schedule, rate, hold or batch
	Reason string
}

func (e *OptionError) Error() string { return "invalid " + e.Option + ": " + e.Reason }

func invalid(option, format string, a ...any) error {
	return &OptionError{option, fmt.Sprintf(format, a...)}
}

// Validate checks delivery options before they are registered. Its errors are *OptionError.
func Validate(d *record.Delivery) error {
	targets, err := parseURLs(d)
	if err != nil {
		return err
	}
	if _, err := signingKeys(d); err != nil {
		return err
	}
	credentials := slices.ContainsFunc(targets, func(t *router.Endpoint) bool { return t.HasCredentials })
	if err := checkHeaders(d.Headers, credentials); err != nil {
		return err
	}
	switch {
	case d.Timeout < 0 || d.Timeout > maxTimeout:
		return invalid("timeout", "it must be from 1 to %d ms", maxTimeout.Milliseconds())
	case d.HasRetries && (d.Retries < record.Forever || d.Retries > maxRetries):
		return invalid("retries", "it must be from 0 to %d, or forever", maxRetries)
	case len(d.Schedule) > maxSchedule:
		return invalid("schedule", "it may have at most %d delays", maxSchedule)
	case slices.ContainsFunc(d.Schedule, func(delay time.Duration) bool { return delay <= 0 || delay > maxDelay }):
		return invalid("schedule", "each delay must be positive and at most %.0fh", maxDelay.Hours())
	case d.Rate != 0 && !(d.Rate >= minRate && d.Rate <= maxRate): // this form also refuses NaN
		return invalid("rate", "it must be from %v to %d a second", minRate, maxRate)
	case d.Hold < 0 || d.Hold > maxHold:
		return invalid("hold", "it must be from 0 to %.0fh", maxHold.Hours())
	case d.Batch < 0 || d.Batch > maxBatch:
		return invalid("batch", "it must be from 1 to %d", maxBatch)
	}
	return nil
}

func parseURLs(d *record.Delivery) ([]*router.Endpoint, error) {
	urls := d.URLs
	if len(urls) == 0 || len(urls) > maxURLs {
		return nil, invalid("endpoint", "give from 1 to %d URLs", maxURLs)
	}
	targets := make([]*router.Endpoint, len(urls))
	for i, url := range urls {
		if len(url) > maxURLBytes {
			return nil, invalid("endpoint", "a URL may have at most %d bytes", maxURLBytes)
		}
		var err error
		if targets[i], err = router.Parse(url, d.Restricted); err != nil {
			return nil, invalid("endpoint", "%v", err)
		}
	}
	return targets, nil
}

func checkHeaders(headers []record.Pair, urlCredentials bool) error {
	size := 0
	for _, h := range headers {
		size += len(h.Name) + len(h.Value)
	}
	if len(headers) > maxHeaders || size > maxHeaderBytes {
		return invalid("header", "give at most %d headers, of %d bytes in all", maxHeaders, maxHeaderBytes)
	}
	for _, h := range headers {
		switch name := http.CanonicalHeaderKey(h.Name); {
		case !httpguts.ValidHeaderFieldName(name):
			return invalid("header", "a name may hold only letters, digits and the punctuation of an HTTP token")
		case slices.Contains(reservedHeaders, name) || strings.HasPrefix(name, "X-Latlng-"):
			return invalid("header", "'%s' is set by latlng", h.Name)
		case name == "Authorization" && urlCredentials:
			return invalid("header", "'%s' is set from the credentials in the URL", h.Name)
		case !httpguts.ValidHeaderFieldValue(h.Value):
			return invalid("header", "the value of '%s' holds a control character", h.Name)
		}
	}
	return nil
}
