package command

import (
	"slices"

	"latlng/hooks"
	"latlng/internal/access"
	"latlng/internal/storage/record"
)

// claim checks that a user may make a definition, and binds it by that user's limits.
func claim(user *access.User, h *hooks.Hook) (err error) {
	if h.Account, err = user.AccountFor(h.Account); err != nil {
		return err
	}
	h.Delivery.Restricted = h.Kind != record.Channel && !user.IsAdmin()
	if h.Kind == record.Subscription {
		h.Scope = user.Collections
		return nil
	}
	if roam := h.Query.Fence.Roam; roam != nil {
		if err := user.AllowKey(access.Write, []byte(roam.Key)); err != nil {
			return err
		}
		// Its events show the neighbours, and its jobs outlive its search.
		h.Scope = []string{roam.Key}
	}
	if key := h.ZonesFrom(); key != "" {
		if err := user.AllowKey(access.Read, []byte(key)); err != nil {
			return err
		}
		h.Scope = []string{key} // its events show the zones
	}
	return user.AllowKey(access.Write, h.Query.Key)
}

// keepLimits leaves a definition bound by the limits of whoever chose its endpoints. Otherwise an
// admin who changed only a timeout would open the private network, or every collection, to them.
func keepLimits(h, old *record.Hook) {
	if !sharesURL(&h.Delivery, &old.Delivery) {
		return
	}
	h.Delivery.Restricted = h.Delivery.Restricted || old.Delivery.Restricted
	if h.Kind == record.Subscription && len(old.Scope) > 0 {
		h.Scope = old.Scope
	}
}

func sharesURL(a, b *record.Delivery) bool {
	return slices.ContainsFunc(a.URLs, func(url string) bool { return slices.Contains(b.URLs, url) })
}

// owns reports whether a definition, and so its jobs, are a user's to see and to act on: it is of
// the user's account, and can tell only of the user's collections.
func owns(user *access.User, h *record.Hook) bool {
	if h.Kind != record.Subscription {
		hidden := func(key string) bool { return !user.Sees(h.Account, key) }
		return !hidden(h.Key) && !slices.ContainsFunc(h.Scope, hidden)
	}
	if user.Account != "" && user.Account != h.Account {
		return false
	}
	foreign := func(pattern string) bool { return !slices.Contains(user.Collections, pattern) }
	return len(user.Collections) == 0 || len(h.Scope) > 0 && !slices.ContainsFunc(h.Scope, foreign)
}
