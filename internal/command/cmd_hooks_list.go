package command

import (
	"fmt"
	"slices"
	"time"

	"latlng/hooks"
	"latlng/internal/access"
	"latlng/internal/lang/query"
	"latlng/internal/storage/record"
	"latlng/resp"
	"latlng/webhook"
)

func init() {
	for _, kind := range []record.HookKind{record.Webhook, record.Channel, record.Subscription} {
		registerKind(kind)
	}
	register(spec{
		name: "EVENTS", arity: 1, role: access.Read, mode: modeFree, group: groupSubscriptions,
		summary: "List the types of event that a subscription can ask for, each with its way of finding an owner.",
		parse:   func(*parser) command { return &EventTypes{} },
	})
}

func registerKind(kind record.HookKind) {
	list := spec{
		name: kindRows[kind].list, arity: 2, role: access.Read, mode: modeRead, group: groupFences,
		syntax: "pattern", summary: fmt.Sprintf("List the %vs whose names match a glob.", kind),
		parse: func(p *parser) command { return listFences(hooks.Selector{Kind: kind, Pattern: nonEmpty(p)}) },
	}
	remove := spec{
		name: kindRows[kind].delete, arity: 2, role: access.Write, mode: modeWrite, flags: flagNoScript, group: groupFences,
		syntax: "name", summary: fmt.Sprintf("Delete a %v.", kind),
		parse: func(p *parser) command { return &DeleteHook{Kind: kind, Name: string(p.Next())} },
	}
	if kind != record.Channel {
		list.notes = "A password in a URL is hidden."
		remove.notes = "Unresolved jobs are still delivered; PURGE removes them."
	}
	if kind == record.Subscription {
		list.arity, list.syntax, list.group, list.parse = -1, "[pattern]", groupSubscriptions, parseSubs
		list.notes = "Secrets, header values and passwords are hidden. `publishing` is `off` until `enable_api_event_queue` is set."
		remove.group = groupSubscriptions
		register(list, remove)
		return
	}
	removeAll := remove
	removeAll.name, removeAll.syntax = "P"+remove.name, "pattern"
	removeAll.summary = fmt.Sprintf("Delete the %vs whose names match a glob.", kind)
	removeAll.parse = func(p *parser) command { return deleteHooks(hooks.Selector{Kind: kind, Pattern: nonEmpty(p)}) }
	register(list, remove, removeAll)
}

// own returns the user's definition of this name, or nil. Those of others do not exist for the user.
func (x *call) own(name string) *hooks.Hook {
	if h := x.definition(name); h != nil && owns(x.user, &h.Hook) {
		return h
	}
	return nil
}

// owned returns those of the selected definitions that are the user's.
func (x *call) owned(s hooks.Selector) (all []*hooks.Hook) {
	if s.Account == "" {
		s.Account = x.user.Account // the catalogue then skips the rest
	}
	x.db.Hooks(s, func(h *hooks.Hook) bool {
		if x.current(h) && owns(x.user, &h.Hook) {
			all = append(all, h)
		}
		return true
	})
	return all
}

// listFences replies in Tile38's shape.
func listFences(s hooks.Selector) runFunc {
	return func(x *call) error {
		all, now, zones := x.owned(s), x.now(), map[*hooks.Hook][]query.Zone{}
		for _, h := range all {
			if h.Zoned() {
				zones[h] = x.zonesOf(h)
			}
		}
		if x.alone {
			x.unlock() // definitions and zones are immutable
		}
		w := x.reply
		w.Name([...]string{record.Webhook: "hooks", record.Channel: "chans"}[s.Kind]).Array()
		for _, h := range all {
			if w.Full() {
				break
			}
			writeFence(w, h, h.SearchWith(slices.Values(zones[h])), now)
		}
		w.End()
		return nil
	}
}

func writeFence(w *resp.Writer, h *hooks.Hook, search []string, now int64) {
	w.Record()
	w.Name("name").String(h.Name)
	w.Name("key").String(h.Key)
	ttl := int64(-1)
	if h.Deadline != 0 {
		ttl = max(0, h.Deadline-now) / int64(time.Second)
	}
	w.Extra("ttl").Int(ttl)
	if h.Kind == record.Channel {
		writeStrings(w, []string{"local://" + h.Name})
	} else {
		writeStrings(w.Name("endpoints"), redactURLs(h.Delivery.URLs))
	}
	writeStrings(w.Name("command"), search)
	w.Name("meta").Pairs()
	for _, pair := range h.Meta {
		w.String(pair.Name)
		w.String(pair.Value)
	}
	w.End()
	w.End()
}

func writeStrings(w *resp.Writer, texts []string) {
	w.Array()
	for _, text := range texts {
		w.String(text)
	}
	w.End()
}

func parseSubs(p *parser) command {
	s := hooks.Selector{Kind: record.Subscription, Pattern: optionalName(p, p.More())}
	return runFunc(func(x *call) error {
		var subs []Definition
		for _, h := range x.owned(s) {
			subs = append(subs, x.describe(h))
		}
		return x.writeDocument("subs", subs)
	})
}

// A Listed is a definition as it stood under the lock. Nothing in it changes afterwards, so the
// costly part of showing it can be left until the lock is released.
type Listed struct {
	Definition Definition
	Hook       *hooks.Hook // with its secrets
	Zones      []query.Zone
}

func (x *call) list(h *hooks.Hook, withZones bool) Listed {
	l := Listed{Definition: x.describe(h), Hook: h}
	if withZones {
		l.Zones = x.zonesOf(h)
	}
	return l
}

// zonesOf returns the zones that are a part of a definition, which those of ZONES FROM are not.
func (x *call) zonesOf(h *hooks.Hook) []query.Zone {
	if h.ZonesFrom() != "" {
		return nil
	}
	return slices.Collect(func(yield func(query.Zone) bool) { x.db.Zones(h, yield) })
}

// ListHooks reads the user's definitions of one kind, in order of name.
type ListHooks struct {
	hooks.Selector

	Found []Listed
}

func (c *ListHooks) row() string { return kindRows[c.Kind].list }

func (c *ListHooks) run(x *call) error { //nolint:unparam // it implements Command
	for _, h := range x.owned(c.Selector) {
		c.Found = append(c.Found, x.list(h, true))
	}
	return nil
}

// GetHook reads one definition, or fails with webhook.ErrNoHook.
type GetHook struct {
	Kind      record.HookKind
	Name      string
	Revision  string // if set, a definition with another fails with ErrReplaced
	WithZones bool

	Found Listed
}

func (c *GetHook) row() string { return kindRows[c.Kind].list }

func (c *GetHook) run(x *call) error {
	h := x.own(c.Name)
	if h == nil || h.Kind != c.Kind {
		return webhook.ErrNoHook
	}
	if c.Revision != "" && c.Revision != Revision(h) {
		return ErrReplaced
	}
	c.Found = x.list(h, c.WithZones)
	return nil
}

// DeleteHook removes a definition, if it is of this kind.
type DeleteHook struct {
	Kind record.HookKind
	Name string

	Deleted bool
}

func (c *DeleteHook) row() string { return kindRows[c.Kind].delete }

func (c *DeleteHook) run(x *call) error {
	if h := x.own(c.Name); h != nil && h.Kind == c.Kind {
		if err := x.tx.DeleteHooks(h); err != nil {
			return err
		}
		c.Deleted = true
	}
	x.reply.Bool(c.Deleted)
	return nil
}

func deleteHooks(s hooks.Selector) runFunc {
	return func(x *call) error {
		all := x.owned(s)
		x.reply.Int(int64(len(all)))
		return x.tx.DeleteHooks(all...)
	}
}

// EventTypes reads the catalogue of the changes that subscriptions deliver.
type EventTypes struct {
	Events []EventType
}

// EventType is the document of one type of change.
type EventType struct {
	Type        string `json:"type"`
	Description string `json:"description"`
	Owner       string `json:"owner"`
}

func (*EventTypes) row() string { return "EVENTS" }

func (c *EventTypes) run(x *call) error {
	for _, t := range hooks.Types() {
		c.Events = append(c.Events, EventType{t.String(), t.Description(), x.service.engine.Owner(t).String()})
	}
	return x.writeDocument("events", c.Events)
}
