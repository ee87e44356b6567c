// Package hooks holds the definitions of fences and subscriptions, and turns changes into events.
// It does no I/O and reads no clock.
//
// A write goes through it in two steps. [Registry.Evaluate] says what the write would raise, and
// changes nothing that matters, so the write can still be refused. [Registry.Apply] then opens and
// closes the visits. Replay takes neither step: it hands the logged outcomes to [Registry.Restore].
//
// An ordinary fence compares an object's old state with its new one, and keeps visits only to give
// an enter and its exit the same group. A fence with MARGIN, DWELL, SILENT or ZONES is stateful: an
// object was inside if it has an open visit.
//
// A Registry is not safe for concurrent use. Its listings may run together while writers are excluded.
package hooks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"latlng/internal/lang/query"
	"latlng/internal/lang/script"
	"latlng/internal/storage/record"
)

// A Hook is a compiled hook, channel, subscription or live fence. It must not change once it is
// in a Registry.
type Hook struct {
	record.Hook
	Query *query.Query // nil for a subscription

	rules
	types  typeSet // a subscription's
	header []byte  // the members that all of its events share
}

const noZones = `{"type":"FeatureCollection","features":[]}`

// New compiles a definition. It takes a fence's Key and Scripts from its search, and moves any
// zones out of Search, to be found in Query.
func New(def record.Hook, o query.Options) (*Hook, error) {
	if def.Kind == record.Subscription {
		types, err := matchTypes(def.Events)
		if err != nil {
			return nil, err
		}
		return &Hook{Hook: def, types: types, header: appendMeta(nil, def.Meta)}, nil
	}
	words := make([][]byte, len(def.Search))
	for i, word := range def.Search {
		words[i] = []byte(word)
	}
	// A stored fence has an empty word where its zones were.
	if last := len(words) - 1; def.ID != 0 && last > 0 && len(words[last]) == 0 && isZonesWord(words[last-1]) {
		words[last] = []byte(noZones)
	}
	o.Fence = true
	q, err := query.Parse(words, o)
	if err != nil {
		return nil, err
	}
	def.Key, def.Scripts = string(q.Key), q.Scripts
	if q.Fence.Zoned && q.Fence.ZonesFrom == "" {
		def.Search = slices.Clone(def.Search)
		def.Search[q.Fence.ZonesAt] = ""
	}
	return compile(def, q, false), nil
}

// recompile compiles a definition from the log, which carries the scripts that it names.
func recompile(def record.Hook) (*Hook, error) {
	h, err := New(def, query.Options{Script: func(sha string) (string, bool) {
		i := slices.IndexFunc(def.Scripts, func(source string) bool { return strings.EqualFold(script.SHA(source), sha) })
		if i < 0 {
			return "", false
		}
		return def.Scripts[i], true
	}})
	if err != nil {
		return nil, fmt.Errorf("%v %q: %w", def.Kind, def.Name, err)
	}
	return h, nil
}

// NewLive compiles a live fence: one that has no name, is not logged, and lasts as long as its
// connection. The caller gives it an ID that no logged hook can have.
func NewLive(id uint64, q *query.Query) *Hook {
	return compile(record.Hook{ID: id, Kind: record.Channel, Key: string(q.Key)}, q, true)
}

func compile(def record.Hook, q *query.Query, live bool) *Hook {
	h := &Hook{Hook: def, Query: q, rules: rulesOf(q, live)}
	if !live {
		h.header = gjson.AppendJSONString(append(h.header, `,"hook":`...), def.Name)
	}
	h.header = appendMeta(h.header, def.Meta)
	h.header = gjson.AppendJSONString(append(h.header, `,"key":`...), def.Key)
	return h
}

func appendMeta(b []byte, meta []record.Pair) []byte {
	if len(meta) == 0 {
		return b
	}
	separator := `,"meta":{`
	for _, pair := range meta {
		b = gjson.AppendJSONString(append(b, separator...), pair.Name)
		b = gjson.AppendJSONString(append(b, ':'), pair.Value)
		separator = ","
	}
	return append(b, '}')
}

// Live reports whether h came from NewLive.
func (h *Hook) Live() bool { return h.live }

// Zoned reports whether h is a fence with ZONES.
func (h *Hook) Zoned() bool { return h.Query != nil && h.Query.Fence.Zoned }
