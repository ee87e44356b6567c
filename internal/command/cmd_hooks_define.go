package command

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"latlng/hooks"
	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/internal/lang/query"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

const commonSyntax = "[META name value]... [EX seconds] [ACCOUNT account]"

func init() {
	const flags = flagGrows | flagNoScript
	register(spec{
		name: "SETHOOK", arity: -4, role: access.Write, mode: modeWrite, flags: flags, group: groupFences,
		syntax:  "name urls " + commonSyntax + " " + deliverySyntax + " search...",
		summary: "Create or replace a fence whose events go to a webhook, a broker or a stream.",
		notes:   "The search is a NEARBY, a WITHIN or an INTERSECTS. Several URLs, with commas between them, are tried in order. The reply is 1, or 0 if nothing changed.",
		parse:   func(p *parser) command { return parseDefinition(p, record.Webhook) }, redact: redactDelivery,
	}, spec{
		name: "SETCHAN", arity: -3, role: access.Write, mode: modeWrite, flags: flags, group: groupFences,
		syntax:  "name " + commonSyntax + " search...",
		summary: "Create or replace a fence whose events go to the subscribers of its name.",
		parse:   func(p *parser) command { return parseDefinition(p, record.Channel) },
	}, spec{
		name: "SETSUB", arity: -5, role: access.Write, mode: modeWrite, flags: flags, group: groupSubscriptions,
		syntax:  "name urls EVENTS patterns [KEY pattern] " + commonSyntax + " " + deliverySyntax,
		summary: "Create or replace a subscription, which sends changes of the given types to a webhook, a broker or a stream.",
		notes:   "A new subscription with no SECRET gets one, which is the reply and is never shown again. Otherwise the reply is 1, or 0 if nothing changed.",
		parse:   func(p *parser) command { return parseDefinition(p, record.Subscription) }, redact: redactDelivery,
	})
}

// The rows of each kind of definition.
var kindRows = [...]struct{ set, list, delete string }{
	record.Webhook:      {"SETHOOK", "HOOKS", "DELHOOK"},
	record.Channel:      {"SETCHAN", "CHANS", "DELCHAN"},
	record.Subscription: {"SETSUB", "SUBS", "DELSUB"},
}

// SetHook creates or replaces a hook, a channel or a subscription.
type SetHook struct {
	Hook *hooks.Hook    // from CompileHook
	TTL  *time.Duration // if set, it replaces the hook's Deadline

	Saved     Definition
	Created   bool
	NewSecret string // one that was generated, to be shown this once
}

func parseDefinition(p *parser, kind record.HookKind) command {
	c, def := &SetHook{}, record.Hook{Kind: kind, Name: nonEmpty(p)}
	if kind != record.Channel {
		def.Delivery.URLs, def.Delivery.Restricted = parseURLs(p), !p.user.IsAdmin()
	}
	meta := map[string]string{}
	var seen keywords
	for more := true; more; {
		if !args.Is(p.Peek(0), "META") && !args.Is(p.Peek(0), "HEADER") {
			seen.once(p)
		}
		switch {
		case p.Keyword("META"):
			name := nonEmpty(p)
			meta[name] = string(p.Next())
		case p.Keyword("EX"):
			c.TTL = new(p.Seconds())
		case p.Keyword("ACCOUNT"):
			def.Account = nonEmpty(p)
		case kind == record.Subscription && p.Keyword("EVENTS"):
			def.Events = strings.Split(strings.ReplaceAll(string(p.Next()), " ", ""), ",")
		case kind == record.Subscription && p.Keyword("KEY"):
			def.Key = nonEmpty(p)
		default:
			more = kind != record.Channel && parseDeliveryOption(p, &def.Delivery)
		}
	}
	def.Meta = SortedPairs(meta)
	if kind == record.Subscription && p.More() {
		p.Reject()
	}
	for _, word := range p.Rest() {
		def.Search = append(def.Search, string(word))
	}
	if p.Err() == nil {
		var err error
		c.Hook, err = CompileHook(def, p.service.scripts.Source)
		p.Fail(err)
	}
	return c
}

// SortedPairs lists a map by name.
func SortedPairs(m map[string]string) (pairs []record.Pair) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		pairs = append(pairs, record.Pair{Name: name, Value: m[name]})
	}
	return pairs
}

// CompileHook validates a definition, outside any lock. A fault in its delivery is a
// *webhook.OptionError. script finds the source of a WHEREEVALSHA.
func CompileHook(def record.Hook, script func(sha string) (string, bool)) (*hooks.Hook, error) {
	if def.Kind != record.Channel {
		if err := validateDelivery(&def.Delivery); err != nil {
			return nil, err
		}
	}
	return hooks.New(def, query.Options{Script: script})
}

func (c *SetHook) row() string { return kindRows[c.Hook.Kind].set }

func (c *SetHook) run(x *call) (err error) {
	h, old := c.Hook, x.definition(c.Hook.Name)
	checkedAsRestricted := h.Delivery.Restricted // some URLs are for admins only
	if err := claim(x.user, h); err != nil {
		return err
	}
	switch {
	case old == nil:
	case !owns(x.user, &old.Hook):
		return fmt.Errorf("%w user %q cannot take the name %q, which is another's", access.ErrDenied, x.user.Name, h.Name)
	default:
		keepLimits(&h.Hook, &old.Hook)
	}
	if h.Delivery.Restricted != checkedAsRestricted {
		if err := webhook.Validate(&h.Delivery); err != nil {
			return err
		}
	}
	if c.TTL != nil {
		h.Deadline = x.tx.Now() + int64(max(*c.TTL, 0))
	}
	var changed bool
	if changed, c.NewSecret, err = x.tx.SetHook(h); err != nil {
		return err
	}
	c.Saved, c.Created = x.describe(h), old == nil
	if c.NewSecret != "" {
		x.reply.Name("secret").String(c.NewSecret)
	} else {
		x.reply.Bool(changed)
	}
	return nil
}

// definition returns the definition that has a name, whoever owns it, unless its deadline has passed.
func (x *call) definition(name string) *hooks.Hook {
	if h := x.db.Hook(name); h != nil && x.current(h) {
		return h
	}
	return nil
}

// current reports whether a definition has yet to expire. Timers remove one only a moment later.
func (x *call) current(h *hooks.Hook) bool { return h.Deadline == 0 || h.Deadline > x.now() }

// now is the engine's time, which stands still during a write.
func (x *call) now() int64 {
	if x.tx != nil {
		return x.tx.Now()
	}
	return x.db.Now()
}
