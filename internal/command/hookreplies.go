package command

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"latlng/hooks"
	"latlng/internal/storage/record"
)

// Definition is the document of a hook, a channel or a subscription, less any fence. An option that
// was not given is left out, so that it goes on following its default.
type Definition struct {
	Name       string            `json:"name"`
	Endpoint   string            `json:"endpoint,omitzero"`
	Failover   []string          `json:"failover,omitempty"`
	Collection string            `json:"collection,omitzero"` // in a subscription, a glob
	Events     []string          `json:"events,omitzero"`
	Account    string            `json:"account,omitzero"`
	Meta       map[string]string `json:"meta,omitempty"`
	ExpiresAt  time.Time         `json:"expires_at,omitzero"`

	Secret    *string           `json:"secret,omitzero"`
	Headers   map[string]string `json:"headers,omitempty"`
	TimeoutMS *int              `json:"timeout_ms,omitzero"`
	Retries   *Retries          `json:"retries,omitzero"`
	Schedule  []string          `json:"schedule,omitzero"`
	Rate      *float64          `json:"rate,omitzero"`
	Order     string            `json:"order,omitzero"`
	Body      string            `json:"body,omitzero"`
	Hold      *string           `json:"hold,omitzero"`
	Batch     *int              `json:"batch,omitzero"`

	// These are the server's to set.
	Restricted bool     `json:"restricted,omitzero"`
	Scope      []string `json:"scope,omitempty"`
	Publishing string   `json:"publishing,omitzero"`
}

// Retries is a count, or record.Forever. In JSON that is "forever".
type Retries int

const forever = `"forever"`

// MarshalJSON implements json.Marshaler.
func (r Retries) MarshalJSON() ([]byte, error) {
	if r == record.Forever {
		return []byte(forever), nil
	}
	return strconv.AppendInt(nil, int64(r), 10), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Retries) UnmarshalJSON(text []byte) error {
	if string(text) == forever {
		*r = record.Forever
		return nil
	}
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 0 {
		return errors.New("not a count")
	}
	*r = Retries(n)
	return nil
}

// describe is the one way from a stored definition to a document, and it hides every secret.
func (x *call) describe(h *hooks.Hook) Definition {
	d := Definition{
		Name: h.Name, Collection: h.Key, Events: h.Events, Account: h.Account,
		Meta: map[string]string{}, ExpiresAt: timeOf(h.Deadline),
	}
	for _, pair := range h.Meta {
		d.Meta[pair.Name] = pair.Value
	}
	if h.Kind != record.Channel {
		d.describeDelivery(&h.Delivery)
	}
	if h.Kind == record.Subscription {
		d.Scope, d.Publishing = h.Scope, "off"
		if x.service.engine.Publishing() {
			d.Publishing = "on"
		}
	}
	return d
}

func (d *Definition) describeDelivery(from *record.Delivery) {
	urls := redactURLs(from.URLs)
	d.Endpoint, d.Failover = urls[0], urls[1:]
	d.Order, d.Body, d.Restricted = from.Order.String(), from.Body.String(), from.Restricted
	if from.Secret != "" {
		d.Secret = new(Hidden)
	}
	d.Headers = map[string]string{}
	for _, header := range from.Headers {
		d.Headers[header.Name] = Hidden
	}
	if from.Timeout != 0 {
		d.TimeoutMS = new(int(from.Timeout.Milliseconds()))
	}
	if from.HasRetries {
		d.Retries = new(Retries(from.Retries))
	}
	for _, delay := range from.Schedule {
		d.Schedule = append(d.Schedule, spellDelay(delay))
	}
	if from.Rate != 0 {
		d.Rate = new(from.Rate)
	}
	if from.HasHold {
		d.Hold = new(spellDelay(from.Hold))
	}
	if from.Batch != 0 {
		d.Batch = new(from.Batch)
	}
}

// spellDelay writes 2h and 5m as people do, rather than as 2h0m0s and 5m0s.
func spellDelay(delay time.Duration) string {
	return strings.Replace(strings.Replace(delay.String(), "m0s", "m", 1), "h0m", "h", 1)
}
