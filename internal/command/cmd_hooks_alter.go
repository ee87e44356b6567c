package command

import (
	"slices"
	"strings"

	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

func init() {
	register(spec{
		name: "ALTERHOOK", arity: -2, role: access.Write, mode: modeWrite, flags: flagNoScript, group: groupFences,
		syntax:  "name [URL urls] " + deliverySyntax + " [UNSET (option | HEADER name)]...",
		summary: "Change where or how a hook or a subscription delivers, and nothing else.",
		notes: "Its fence, zones, visits, expiry, pause and other options stay, and its waiting jobs follow the change. " +
			"`HEADER` adds or replaces one header. `UNSET` returns an option to its default. The reply is 1, or 0 if nothing changed.",
		parse: parseAlterHook, redact: redactAlteration,
	})
}

// deliveryParts has, for each part of a delivery that can be changed alone, the function that copies it.
var deliveryParts = map[string]func(to, from *record.Delivery){
	"endpoint": func(to, from *record.Delivery) { to.URLs = slices.Concat(from.URLs[:1], to.URLs[1:]) },
	"failover": func(to, from *record.Delivery) { to.URLs = slices.Concat(to.URLs[:1], from.URLs[1:]) },
	"headers":  func(to, _ *record.Delivery) { to.Headers = nil }, // those of a change are always added
	"secret":   func(to, from *record.Delivery) { to.Secret = from.Secret },
	"timeout":  func(to, from *record.Delivery) { to.Timeout = from.Timeout },
	"retries":  func(to, from *record.Delivery) { to.HasRetries, to.Retries = from.HasRetries, from.Retries },
	"schedule": func(to, from *record.Delivery) { to.Schedule = from.Schedule },
	"rate":     func(to, from *record.Delivery) { to.Rate = from.Rate },
	"order":    func(to, from *record.Delivery) { to.Order = from.Order },
	"body":     func(to, from *record.Delivery) { to.Body = from.Body },
	"hold":     func(to, from *record.Delivery) { to.HasHold, to.Hold = from.HasHold, from.Hold },
	"batch":    func(to, from *record.Delivery) { to.Batch = from.Batch },
}

// A DeliveryChange replaces some parts of a delivery with those of To. Where To has a zero, that
// unsets the part. The headers of To are added to the others, or replace those with their names.
type DeliveryChange struct {
	To record.Delivery

	parts          []string
	removedHeaders map[string]bool // by name, in lower case
}

// Replace marks a part as one to take from To, and reports whether there is a part of that name.
func (c *DeliveryChange) Replace(part string) bool {
	if deliveryParts[part] == nil {
		return false
	}
	c.parts = append(c.parts, part)
	return true
}

// RemoveHeader marks a header as one to remove.
func (c *DeliveryChange) RemoveHeader(name string) {
	if c.removedHeaders == nil {
		c.removedHeaders = map[string]bool{}
	}
	c.removedHeaders[strings.ToLower(name)] = true
}

// Check validates the change by itself, outside any lock. That also bounds the work of applying it.
func (c *DeliveryChange) Check(user *access.User) error {
	d := c.applyTo(record.Delivery{URLs: []string{"http://unchanged.invalid"}, Restricted: !user.IsAdmin()})
	if d.Secret == Hidden {
		d.Secret = ""
	}
	return validateDelivery(&d)
}

// applyTo returns the changed delivery. The values of the headers that stay are Hidden, for
// KeepHidden to decide whether they may go where the delivery then points.
func (c *DeliveryChange) applyTo(d record.Delivery) record.Delivery {
	for _, part := range c.parts {
		deliveryParts[part](&d, &c.To)
	}
	headers := slices.Clone(c.To.Headers)
	for _, old := range d.Headers {
		if !c.removedHeaders[strings.ToLower(old.Name)] && findHeader(c.To.Headers, old.Name) < 0 {
			headers = append(headers, record.Pair{Name: old.Name, Value: Hidden})
		}
	}
	d.Headers = headers
	return d
}

// AlterHook changes the delivery of a hook or a subscription.
type AlterHook struct {
	Name   string
	Kinds  []record.HookKind // that it may be of
	Change DeliveryChange    // which has passed Check

	Saved Definition
}

func parseAlterHook(p *parser) command {
	c := &AlterHook{Name: string(p.Next()), Kinds: []record.HookKind{record.Webhook, record.Subscription}}
	change := &c.Change
	var seen keywords
	for p.More() {
		unset := p.Keyword("UNSET")
		keyword := strings.ToLower(string(p.Peek(0)))
		if keyword != "header" {
			seen.once(p)
		}
		switch {
		case unset && p.Keyword("HEADER"):
			change.RemoveHeader(nonEmpty(p))
		case unset:
			if word := p.Next(); keyword == "endpoint" || keyword == "failover" || !change.Replace(keyword) {
				p.Fail(args.InvalidBecause(word, "UNSET takes a delivery option, or HEADER and a name"))
			}
		case p.Keyword("URL"):
			change.To.URLs = parseURLs(p)
			change.Replace("endpoint")
			change.Replace("failover")
		case parseDeliveryOption(p, &change.To):
			change.Replace(keyword)
		default:
			p.Reject()
		}
	}
	if p.Err() == nil {
		p.Fail(change.Check(p.user))
	}
	return c
}

func (*AlterHook) row() string { return "ALTERHOOK" }

func (c *AlterHook) run(x *call) error {
	old := x.own(c.Name)
	if old == nil || !slices.Contains(c.Kinds, old.Kind) {
		return webhook.ErrNoHook
	}
	d := c.Change.applyTo(old.Delivery)
	if d.Secret == "" && old.Kind == record.Subscription {
		return &webhook.OptionError{Option: "secret", Reason: "a subscription is always signed, so its secret can only be replaced"}
	}
	if err := KeepHidden(&d, &old.Delivery, x.user); err != nil {
		return err
	}
	d.Restricted = !x.user.IsAdmin() || old.Delivery.Restricted && sharesURL(&d, &old.Delivery)
	if err := validateDelivery(&d); err != nil {
		return err
	}
	h, err := x.tx.AlterHook(old, d)
	if err != nil {
		return err
	}
	c.Saved = x.describe(h)
	x.reply.Bool(h != old)
	return nil
}

// redactAlteration hides the secrets of an ALTERHOOK from MONITOR.
func redactAlteration(words [][]byte) [][]byte {
	return redactOptions(words, func(i int) bool { return args.Is(words[i-1], "URL") })
}
