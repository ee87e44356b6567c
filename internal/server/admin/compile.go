package admin

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"latlng/hooks"
	"latlng/internal/access"
	"latlng/internal/command"
	"latlng/internal/destination/router"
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
		if def.Delivery, err = d.delivery(user); err == nil {
			err = command.KeepHidden(&def.Delivery, &before, user)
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
		{"hold", d.Hold != nil, delivered, false},
		{"batch", d.Batch != nil, delivered, false},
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

// delivery reads the delivery options. A patch may leave the endpoint out.
func (d *definition) delivery(user *access.User) (record.Delivery, error) {
	to := record.Delivery{URLs: append([]string{d.Endpoint}, d.Failover...), Headers: command.SortedPairs(d.Headers), Restricted: !user.IsAdmin()}
	for i, endpoint := range to.URLs {
		if i == 0 && endpoint == "" {
			continue
		}
		// Over RESP one word holds a list of URLs, and someone who knows that would get one wrong URL here.
		if len(router.Split(endpoint)) > 1 {
			return to, badMemberf(command.URLMember(i), "is one URL: put further URLs in failover, or write the comma as %%2C")
		}
		if err := webhook.Validate(&record.Delivery{URLs: to.URLs[i : i+1], Restricted: to.Restricted}); err != nil {
			return to, badMember(command.URLMember(i), err)
		}
	}
	var errs [7]error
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
	if to.HasHold = d.Hold != nil; to.HasHold {
		to.Hold, errs[4] = command.ParseHold(*d.Hold)
	}
	if d.Batch != nil {
		to.Batch, errs[5] = command.ParseBatch(*d.Batch)
	}
	to.Schedule, errs[6] = command.ParseSchedule(d.Schedule)
	return to, cmp.Or(errs[:]...)
}

// blameOption names the member behind a fault in a delivery option. For any other error it is nil.
func blameOption(err error) error {
	if e, ok := errors.AsType[*command.HiddenError](err); ok {
		return badMemberf(e.Member, "%s", e.Reason)
	}
	e, ok := errors.AsType[*webhook.OptionError](err)
	if !ok {
		return nil
	}
	renamed := map[string]string{"header": "headers", "timeout": "timeout_ms"}
	return badMemberf(cmp.Or(renamed[e.Option], e.Option), "%s", e.Reason)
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
