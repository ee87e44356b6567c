package admin

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"latlng/hooks"
	"latlng/internal/access"
	"latlng/internal/command"
	"latlng/internal/lang/query"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

// maxTTL is about a century, which keeps any deadline within the range of Unix nanoseconds.
const maxTTL = 100 * 365 * 24 * time.Hour

// command turns a request into its command. old is the definition that it replaces, or nil.
func (d *definition) command(kind record.HookKind, old *hooks.Hook, user *access.User) (*command.SetHook, error) {
	if err := d.checkMembers(kind); err != nil {
		return nil, err
	}
	c := &command.SetHook{}
	def := record.Hook{Kind: kind, Name: d.Name, Key: d.Collection, Account: d.Account, Events: d.Events, Meta: command.SortedPairs(d.Meta)}
	var err error
	if c.TTL, def.Deadline, err = d.expiry(); err != nil {
		return nil, err
	}
	if kind != record.Channel {
		var before record.Delivery
		if old != nil {
			before = old.Delivery
		}
		if def.Delivery, err = d.delivery(); err == nil {
			err = keepHidden(&def.Delivery, &before, user)
		}
		if err != nil {
			return nil, cmp.Or(blameOption(err), err)
		}
	}
	if kind != record.Subscription {
		c.Hook, err = d.Geofence.compile(def, old)
		return c, err
	}
	if c.Hook, err = command.CompileHook(def, nil); err != nil {
		return nil, cmp.Or(blameOption(err), badMember("events", err))
	}
	return c, nil
}

// checkMembers holds a definition to the members of its kind.
func (d *definition) checkMembers(kind record.HookKind) error {
	fenced, delivered := kind != record.Subscription, kind != record.Channel
	for _, m := range []struct {
		name                   string
		given, allowed, needed bool
	}{
		{"endpoint", d.Endpoint != "", delivered, delivered},
		{"collection", d.Collection != "", true, fenced},
		{"geofence", d.Geofence != nil, fenced, fenced},
		{"events", d.Events != nil, !fenced, !fenced},
		{"failover", d.Failover != nil, delivered, false},
		{"secret", d.Secret != nil, delivered, false},
		{"headers", d.Headers != nil, delivered, false},
		{"timeout_ms", d.TimeoutMS != nil, delivered, false},
		{"retries", d.Retries != nil, delivered, false},
		{"schedule", d.Schedule != nil, delivered, false},
		{"rate", d.Rate != nil, delivered, false},
		{"order", d.Order != "", delivered, false},
		{"body", d.Body != "", delivered, false},
	} {
		if m.given && !m.allowed {
			return badMemberf(m.name, "is not a member of a %v", kind)
		}
		if m.needed && !m.given {
			return missing(m.name)
		}
	}
	if _, found := d.Meta[""]; found {
		return badMemberf("meta", "a name is empty")
	}
	return nil
}

func (d *definition) expiry() (ttl *time.Duration, deadline int64, err error) {
	switch left := time.Until(d.ExpiresAt); {
	case d.TTLS != nil && !d.ExpiresAt.IsZero():
		return nil, 0, badMemberf("ttl_s", "cannot be given with expires_at")
	case d.TTLS != nil && (*d.TTLS <= 0 || *d.TTLS > maxTTL.Seconds()):
		return nil, 0, badMemberf("ttl_s", "must be above 0, and at most a century")
	case d.TTLS != nil:
		return new(time.Duration(*d.TTLS * float64(time.Second))), 0, nil
	case d.ExpiresAt.IsZero():
		return nil, 0, nil
	case left <= 0 || left > maxTTL:
		return nil, 0, badMemberf("expires_at", "must be in the next hundred years")
	}
	return nil, d.ExpiresAt.UnixNano(), nil
}

func (d *definition) delivery() (record.Delivery, error) {
	to := record.Delivery{URLs: append([]string{d.Endpoint}, d.Failover...), Headers: command.SortedPairs(d.Headers)}
	for i, endpoint := range to.URLs {
		// Over RESP a comma parts URLs, and someone who knows that would get one wrong URL here.
		if strings.Contains(endpoint, ",") {
			return to, badMemberf(urlMember(i), "is one URL: write a comma as %%2C, and put further URLs in failover")
		}
		if err := webhook.Validate(&record.Delivery{URLs: to.URLs[i : i+1]}); err != nil {
			return to, badMember(urlMember(i), err)
		}
	}
	var errs [5]error
	if d.Secret != nil {
		if to.Secret = *d.Secret; to.Secret == "" {
			return to, badMemberf("secret", "is empty")
		}
	}
	if d.Retries != nil {
		to.HasRetries, to.Retries = true, int(*d.Retries)
	}
	if d.TimeoutMS != nil {
		to.Timeout, errs[0] = command.ParseTimeout(*d.TimeoutMS)
	}
	if d.Rate != nil {
		to.Rate, errs[1] = command.ParseRate(*d.Rate)
	}
	if d.Order != "" {
		to.Order, errs[2] = command.ParseOrder(d.Order)
	}
	if d.Body != "" {
		to.Body, errs[3] = command.ParseBody(d.Body)
	}
	to.Schedule, errs[4] = command.ParseSchedule(d.Schedule)
	return to, cmp.Or(errs[:]...)
}

func urlMember(i int) string {
	if i == 0 {
		return "endpoint"
	}
	return "failover." + strconv.Itoa(i-1)
}

// blameOption names the member behind a fault in a delivery option. For any other error it is nil.
func blameOption(err error) error {
	e, ok := errors.AsType[*webhook.OptionError](err)
	if !ok {
		return nil
	}
	renamed := map[string]string{"header": "headers", "timeout": "timeout_ms"}
	return badMemberf(cmp.Or(renamed[e.Option], e.Option), "%s", e.Reason)
}

// keepHidden puts back what a listing hid, so that what GET returns can be PUT.
func keepHidden(d, old *record.Delivery, user *access.User) error {
	const nothingKept = "is hidden, and there is no earlier value to keep"
	moved := false
	for i, endpoint := range d.URLs {
		same := slices.IndexFunc(old.URLs, func(known string) bool { return command.RedactURL(known) == endpoint })
		u, _ := url.Parse(endpoint) // it is valid
		if same >= 0 {
			d.URLs[i] = old.URLs[same]
		} else if u.User != nil && command.RedactURL(endpoint) == endpoint {
			return badMemberf(urlMember(i), "its password is hidden: give it again when the URL changes")
		}
		moved = moved || !slices.ContainsFunc(old.URLs, func(known string) bool { return sameOrigin(known, u) })
	}
	if d.Secret == command.Hidden {
		if d.Secret = old.Secret; d.Secret == "" {
			return badMemberf("secret", nothingKept)
		}
	}
	for i, header := range d.Headers {
		same := slices.IndexFunc(old.Headers, func(known record.Pair) bool { return strings.EqualFold(known.Name, header.Name) })
		switch {
		case header.Value != command.Hidden:
		case same < 0:
			return badMemberf("headers."+header.Name, nothingKept)
		case moved && !user.IsAdmin():
			// Otherwise anyone who may write could read the value, by having it sent to a host of theirs.
			return badMemberf("headers."+header.Name, "is hidden: give it again to send it to another host")
		default:
			d.Headers[i].Value = old.Headers[same].Value
		}
	}
	return nil
}

func sameOrigin(endpoint string, other *url.URL) bool {
	u, err := url.Parse(endpoint)
	return err == nil && u.Scheme == other.Scheme && strings.EqualFold(u.Host, other.Host)
}

// compile completes a definition with this fence.
func (g *geofence) compile(def record.Hook, old *hooks.Hook) (*hooks.Hook, error) {
	s, err := g.search(def.Key)
	if err != nil {
		return nil, under("geofence", err)
	}
	def.Search = s.words()
	var scripts []string
	if old != nil && spells(old, def.Search) {
		// Words that differ only in spelling would count as a redrawn fence, which loses its visits.
		zones := def.Search[len(def.Search)-1]
		if def.Search, scripts = slices.Clone(old.Search), old.Scripts; old.Zoned() {
			def.Search[old.Query.Fence.ZonesAt] = zones
		}
	}
	h, err := command.CompileHook(def, func(string) (source string, ok bool) {
		source, scripts = scripts[0], scripts[1:] // only old's words name scripts, and in this order
		return source, true
	})
	if err != nil {
		return nil, cmp.Or(blameOption(err), under("geofence", badMember(s.blame(err, query.Options{Fence: true}), err)))
	}
	return h, nil
}

// spells reports whether words are what a fence's own JSON turns into, ignoring its zones.
func spells(h *hooks.Hook, words []string) bool {
	s, err := readGeofence(h, nil).search(h.Key)
	if err != nil {
		return false
	}
	own := s.words()
	if h.Zoned() {
		own[len(own)-1] = words[len(words)-1]
	}
	return slices.Equal(own, words)
}
