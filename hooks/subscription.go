package hooks

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"latlng/collection"
	"latlng/internal/lang/filter"
	"latlng/internal/lang/glob"
	"latlng/internal/lang/query"
)

// subscriptions indexes the subscriptions by the account that they are for.
type subscriptions struct {
	byAccount map[string][]*Hook // each in order of ID; "" holds the global ones
	listeners [typeCount]int
}

func byID(h *Hook, id uint64) int { return cmp.Compare(h.ID, id) }

func (s *subscriptions) add(h *Hook) {
	if s.byAccount == nil {
		s.byAccount = map[string][]*Hook{}
	}
	list := s.byAccount[h.Account]
	i, _ := slices.BinarySearchFunc(list, h.ID, byID)
	s.byAccount[h.Account] = slices.Insert(list, i, h)
	s.count(h, 1)
}

func (s *subscriptions) remove(h *Hook) {
	list := s.byAccount[h.Account]
	if i, _ := slices.BinarySearchFunc(list, h.ID, byID); len(list) > 1 {
		s.byAccount[h.Account] = slices.Delete(list, i, i+1)
	} else {
		delete(s.byAccount, h.Account)
	}
	s.count(h, -1)
}

func (s *subscriptions) count(h *Hook, n int) {
	for t := range typeCount {
		if h.types.has(t) {
			s.listeners[t] += n
		}
	}
}

// Listens reports whether any subscription asks for the type. Check it before building a Notice.
func (r *Registry) Listens(t Type) bool { return r.subs.listeners[t] > 0 }

// A Notice is a change as subscriptions see it.
type Notice struct {
	Type   Type
	Time   int64
	Key    []byte
	Object *collection.Object // for object types: as it is now, or was when it was deleted
	To     []byte             // for CollectionRenamed
	Hook   *Hook              // for hook types
	Actor  string             // the account of the user who wrote

	Account []byte // the owner, which Route finds; empty if there is none
}

// ID returns the object's id, or the hook's name, or nil for a collection.
func (n *Notice) ID() []byte {
	switch {
	case n.Object != nil:
		return n.Object.ID
	case n.Hook != nil:
		return []byte(n.Hook.Name)
	}
	return nil
}

// Route finds the notice's owner, and appends the subscriptions that it goes to.
func (r *Registry) Route(dst []*Hook, n *Notice, owners *Owners) []*Hook {
	n.Account = owners[n.Type].of(n)
	dst = n.appendMatching(dst, r.subs.byAccount[""])
	if len(n.Account) > 0 {
		dst = n.appendMatching(dst, r.subs.byAccount[string(n.Account)])
	}
	return dst
}

func (o Owner) of(n *Notice) []byte {
	switch o.strategy {
	case byCollection:
		if account, _, found := bytes.Cut(n.Key, []byte(":")); found {
			return account
		}
	case byField:
		if n.Object == nil {
			return nil
		}
		if value, ok := n.Object.Fields.Lookup(o.field); ok && (value.Kind() == filter.String || value.Kind() == filter.Number) {
			return value.Text()
		}
	case byActor:
		return []byte(n.Actor)
	}
	return nil
}

func (n *Notice) appendMatching(dst, subs []*Hook) []*Hook {
	for _, h := range subs {
		if h.wants(n) {
			dst = append(dst, h)
		}
	}
	return dst
}

func (h *Hook) wants(n *Notice) bool {
	if !h.types.has(n.Type) || h.expiredBy(n.Time) || n.Hook != nil && n.Hook.ID == h.ID {
		return false
	}
	if h.Key != "" && !glob.Match(h.Key, n.Key) && (n.To == nil || !glob.Match(h.Key, n.To)) {
		return false
	}
	return len(h.Scope) == 0 || slices.ContainsFunc(h.Scope, func(pattern string) bool { return glob.Match(pattern, n.Key) })
}

// AppendJSON appends the notice for one subscription as a JSON object that is left open, for its ids to follow.
func (n *Notice) AppendJSON(b []byte, sub *Hook) []byte {
	b = append(append(append(b, `{"type":"`...), n.Type.String()...), '"')
	b = appendTime(b, `,"timestamp":`, n.Time)
	if len(n.Account) > 0 {
		b = appendString(b, `,"account":`, n.Account)
	} else {
		b = append(b, `,"account":null`...)
	}
	b = appendString(append(b, sub.header...), `,"data":{"key":`, n.Key)
	switch {
	case n.Object != nil:
		b = appendString(b, `,"id":`, n.Object.ID)
		if !sub.Thin() {
			b = appendObject(b, n.Object, query.Output{}, true)
			if n.Object.At != 0 {
				b = appendTime(b, `,"at":`, n.Object.At)
			}
		}
	case n.Hook != nil:
		b = gjson.AppendJSONString(append(b, `,"id":`...), n.Hook.Name)
		b = gjson.AppendJSONString(append(b, `,"kind":`...), n.Hook.Kind.String())
	case n.To != nil:
		b = appendString(b, `,"to":`, n.To)
	}
	return append(b, '}')
}
