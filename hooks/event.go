package hooks

import (
	"cmp"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"latlng/collection"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// An Event is one message from one fence. It is valid as long as its Outcome is.
type Event struct {
	Hook *Hook

	change *Change
	clock  *spelledTime
	detect query.Detect // zero for roam, del and drop
	group  record.Group
	zone   *zone
	visit  *visit // set if the event reports how long the visit lasted
	since  int64  // for silent and back, when the visitor last reported
	roam   []byte // the nearby or faraway member
}

func (e *Event) rank() int {
	switch e.detect {
	case query.Silent:
		return -2
	case query.Back:
		return -1
	case query.Dwell:
		return 0
	case query.Exit:
		return 2
	case query.Outside:
		return 3
	case query.Enter:
		return 4
	case query.Inside:
		return 5
	default:
		return 1
	}
}

func (e *Event) zoneName() string {
	if e.zone == nil {
		return ""
	}
	return e.zone.name
}

// AppendJSON appends the event as a JSON object that is left open, for its ids to follow.
func (e *Event) AppendJSON(b []byte) []byte {
	c := e.change
	switch {
	case e.detect == query.Dwell, e.detect == query.Silent:
		// These are about the stay so far, whichever write or timer noticed them.
		return e.appendVisit(e.appendObjectState(b, Set, c.Old))
	case c.Command == Drop:
		b = append(append(b, `{"command":"drop"`...), e.Hook.header...)
		return appendTime(b, `,"time":`, c.Time)
	case c.Command == Del:
		b = append(append(b, `{"command":"del"`...), e.Hook.header...)
		b = e.appendVisit(appendTime(appendString(b, `,"id":`, c.Old.ID), `,"time":`, c.Time))
		if c.Expired {
			b = append(b, `,"expired":true`...)
		}
		return b
	}
	b = e.appendVisit(append(e.appendObjectState(b, c.Command, c.New), e.roam...))
	if c.At != 0 {
		b = appendTime(b, `,"at":`, c.At)
	}
	return b
}

func (e *Event) appendObjectState(b []byte, command Command, o *collection.Object) []byte {
	h, q := e.Hook, e.Hook.Query
	b = append(append(b, `{"command":"`...), command.String()...)
	b = hex.AppendEncode(append(b, `","group":"`...), e.group[:])
	detect := "roam"
	if e.detect != 0 {
		detect = e.detect.String()
	}
	b = append(append(append(b, `","detect":"`...), detect...), '"')
	b = e.clock.append(append(append(b, h.header...), `,"time":`...), e.change.Time)
	b = appendString(b, `,"id":`, o.ID)
	if !h.Thin() && q.Output.Form != query.IDs && q.Output.Form != query.Count {
		b = appendObject(b, o, q.Output, !q.NoFields)
	}
	if q.Distance && placed(o) {
		var meters float64 // a roaming fence is centred on the mover
		if q.Fence.Roam == nil {
			meters = geo.Distance(q.Center, o.Geometry)
		}
		b = strconv.AppendFloat(append(b, `,"distance":`...), meters, 'f', -1, 64)
	}
	return b
}

func (e *Event) appendVisit(b []byte) []byte {
	if e.zone != nil && e.Hook.Zoned() {
		b = gjson.AppendJSONString(append(b, `,"zone":{"id":`...), e.zone.name)
		b = append(append(append(b, `,"properties":`...), cmp.Or(e.zone.currentProperties(), "{}")...), '}')
	}
	var lasted time.Duration
	switch { // a timer's events go by the timer's clock
	case e.since != 0:
		lasted = time.Duration(max(0, e.change.lastAlive()-e.since))
	case e.visit == nil:
		return b
	case e.detect == query.Dwell:
		lasted = time.Duration(e.change.lastAlive() - e.visit.entered)
	default:
		lasted = e.visit.duration(e.change)
	}
	return strconv.AppendFloat(append(b, `,"duration":`...), float64(lasted.Milliseconds())/1000, 'f', -1, 64)
}

func appendObject(b []byte, o *collection.Object, out query.Output, withFields bool) []byte {
	b = query.AppendObjectJSON(append(b, ','), o, out)
	if withFields && len(o.Fields) > 0 {
		b = o.Fields.AppendJSON(append(b, `,"fields":`...))
	}
	return b
}

func appendString(b []byte, member string, text []byte) []byte {
	return gjson.AppendJSONString(append(b, member...), string(text))
}

// A spelledTime keeps the last time that it spelled. All the events of a batch have the same.
type spelledTime struct {
	time int64
	text []byte
}

func (s *spelledTime) append(b []byte, t int64) []byte {
	if s.text == nil || s.time != t {
		s.time, s.text = t, appendTime(s.text[:0], "", t)
	}
	return append(b, s.text...)
}

func appendTime(b []byte, member string, t int64) []byte {
	b = append(append(b, member...), '"')
	return append(time.Unix(0, t).UTC().AppendFormat(b, time.RFC3339Nano), '"')
}
