package hooks

import (
	"errors"
	"fmt"
	"strings"

	"latlng/internal/lang/glob"
)

// A Type is a kind of change that a subscription can ask for.
type Type uint8

// The types of change.
const (
	ObjectSet Type = iota
	ObjectUpdated
	ObjectDeleted
	ObjectExpired
	CollectionDropped
	CollectionRenamed
	HookSet
	HookDeleted
	HookExpired

	typeCount
)

var types = [typeCount]struct{ name, description string }{
	ObjectSet:         {"object.set", "An object was stored, by SET or by a JSET that created it."},
	ObjectUpdated:     {"object.updated", "An object's fields, JSON or expiry changed, by FSET, JSET, JDEL, EXPIRE or PERSIST."},
	ObjectDeleted:     {"object.deleted", "An object was deleted, by DEL or PDEL."},
	ObjectExpired:     {"object.expired", "An object reached its deadline and was deleted."},
	CollectionDropped: {"collection.dropped", "A collection was removed by DROP."},
	CollectionRenamed: {"collection.renamed", "A collection was renamed."},
	HookSet:           {"hook.set", "A hook, channel or subscription was created or changed."},
	HookDeleted:       {"hook.deleted", "A hook, channel or subscription was deleted."},
	HookExpired:       {"hook.expired", "A hook, channel or subscription reached its deadline and was deleted."},
}

// Types returns the catalogue.
func Types() []Type {
	all := make([]Type, typeCount)
	for t := range typeCount {
		all[t] = t
	}
	return all
}

func (t Type) String() string { return types[t].name }

// Description says what causes the type.
func (t Type) Description() string { return types[t].description }

type typeSet uint16

func (s typeSet) has(t Type) bool { return s&(1<<t) != 0 }

func matchTypes(patterns []string) (set typeSet, err error) {
	if len(patterns) == 0 {
		return 0, errors.New("a subscription needs at least one event type")
	}
	for _, pattern := range patterns {
		var matched typeSet
		for t := range typeCount {
			if glob.Match(pattern, t.String()) {
				matched |= 1 << t
			}
		}
		if matched == 0 {
			return 0, fmt.Errorf("%q matches no event type; EVENTS lists them", pattern)
		}
		set |= matched
	}
	return set, nil
}

type strategy uint8

const (
	byCollection strategy = iota
	byField
	byActor
	byNothing
)

var strategyNames = [...]string{"collection", "field", "actor", "none"}

// An Owner is a way of finding the account that a change belongs to. The zero value takes the
// collection's key up to its first colon.
type Owner struct {
	strategy strategy
	field    []byte
}

// String returns the form that ParseOwners reads.
func (o Owner) String() string {
	if o.strategy == byField {
		return "field:" + string(o.field)
	}
	return strategyNames[o.strategy]
}

func parseOwner(text string) (Owner, error) {
	name, field, hasField := strings.Cut(text, ":")
	for s, known := range strategyNames {
		if name == known && hasField == (strategy(s) == byField) && hasField == (field != "") {
			return Owner{strategy(s), []byte(field)}, nil
		}
	}
	return Owner{}, fmt.Errorf("%q is not collection, field:NAME, actor or none", text)
}

// Owners gives each type its way of finding an owner.
type Owners [typeCount]Owner

// ParseOwners reads rules such as "object.*=field:tenant". A later rule overrides an earlier one.
func ParseOwners(rules []string) (owners Owners, err error) {
	for _, rule := range rules {
		pattern, text, _ := strings.Cut(rule, "=")
		set, err := matchTypes([]string{strings.TrimSpace(pattern)})
		if err != nil {
			return Owners{}, err
		}
		owner, err := parseOwner(strings.TrimSpace(text))
		if err != nil {
			return Owners{}, err
		}
		for t := range typeCount {
			if set.has(t) {
				owners[t] = owner
			}
		}
	}
	return owners, nil
}
