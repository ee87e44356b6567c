package command

import (
	"bytes"
	"errors"
	"math"
	"time"

	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/lang/args"
	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

const displaySyntax = "[WITHFIELDS] [WITHTIME] [OBJECT | POINT | BOUNDS | HASH precision]"

func init() {
	register(spec{
		name: "SET", arity: -5, keys: 1, role: access.Report, mode: modeWrite, flags: flagGrows, group: groupObjects,
		syntax: "key id [FIELD name value]... [EX seconds] [AT time] [NX | XX] " +
			"(POINT lat lon [z] | BOUNDS minlat minlon maxlat maxlon | HASH geohash | OBJECT geojson | STRING text) " +
			"[RETURN " + displaySyntax + "]",
		summary: "Store an object, creating its collection if need be.",
		notes: "The object keeps its other fields, and loses any expiry unless EX gives one. NX stores only a new id and XX only an existing one; " +
			"otherwise the reply is nil. RETURN replies as GET does. Options may also follow the value. " +
			"The report role may store only points, without NX, XX or RETURN.\n\n" +
			"AT is the device's own time: RFC 3339, or Unix seconds or milliseconds (from 100000000000 up). " +
			"A report older than the stored one moves nothing, raises no event and replies nil, though a [history](history.md) keeps its position. " +
			"[Late reports](geofences.md#late-reports) has the rules for a clock that is ahead.",
		parse: parseSet,
	})
}

// Set stores an object.
type Set struct {
	engine.Set

	// Skipped is the result: nil, or why the condition or the time kept the
	// object from being stored.
	Skipped error

	returns bool
	display display
}

func (*Set) row() string { return "SET" }

func parseSet(p *parser) command {
	s := p.arena.newSet()
	s.Key, s.ID = p.Next(), p.Next()
	valued := false
	for p.More() {
		switch {
		case s.parseValue(p):
			valued = true
		case p.Keyword("FIELD"):
			s.Fields = p.arena.appendEdit(s.Fields, p.edit())
		case p.Keyword("EX"):
			s.TTL, s.Expires = p.Seconds(), true
		case p.Keyword("AT"):
			var err error
			s.At, err = ParseDeviceTime(p.Next())
			p.Fail(err)
		case s.Only != engine.IfPresent && p.Keyword("NX"):
			s.Only = engine.IfMissing
		case s.Only != engine.IfMissing && p.Keyword("XX"):
			s.Only = engine.IfPresent
		case p.Keyword("RETURN"):
			s.returns = true
			s.display.parse(p)
		default:
			p.Reject()
		}
	}
	if !valued {
		p.Fail(args.ErrCount)
	}
	presort(s.Fields)
	return s
}

// presort sorts a long list of edits now, since the engine would do so under its lock.
func presort(edits []filter.Edit) {
	const long = 256
	if len(edits) > long {
		filter.SortEdits(edits)
	}
}

// parseValue reads a value, if one comes next.
func (s *Set) parseValue(p *parser) bool {
	var g geo.Geometry
	var err error
	switch {
	case p.Keyword("POINT"):
		g, err = p.point()
	case p.Keyword("OBJECT"):
		g, err = geo.Parse(p.Next())
	case p.Keyword("BOUNDS"):
		south, west, north, east := p.Float(), p.Float(), p.Float(), p.Float()
		g, err = geo.FromBounds(geo.Rect{Min: geo.Point{Lon: west, Lat: south}, Max: geo.Point{Lon: east, Lat: north}})
	case p.Keyword("HASH"):
		g, err = geo.FromHash(string(p.Next()))
	case p.Keyword("STRING"):
		s.Value = engine.Value{IsText: true, Text: p.Next()}
		return true
	default:
		return false
	}
	p.Fail(err)
	s.Value = engine.Value{Geometry: g}
	return true
}

func (p *parser) point() (geo.Geometry, error) {
	point, err := geo.NewPoint(p.Float(), p.Float())
	if startsNumber(p.Peek(0)) {
		return geo.FromPointZ(point, p.Float()), err
	}
	return geo.FromPoint(point), err
}

// startsNumber tells a number from a keyword, without the cost of failing to parse one.
func startsNumber(word []byte) bool { return len(word) > 0 && word[0] <= '9' }

// edit reads a field's name and value.
func (p *parser) edit() filter.Edit {
	edit, err := NewEdit(p.Next(), p.Next())
	p.Fail(err)
	return edit
}

// NewEdit trims and checks a field's name, and types its value.
func NewEdit(name, value []byte) (filter.Edit, error) {
	name = bytes.TrimSpace(name)
	switch string(name) {
	case "z", "lat", "lon":
		return filter.Edit{}, args.Invalid(name)
	}
	return filter.Edit{Name: name, Value: filter.ParseValue(value)}, nil
}

const (
	// As seconds this is the year 5138, and as milliseconds 1973.
	leastMilliseconds = 1e11
	maxClockLead      = 24 * time.Hour
)

// ParseTime reads RFC 3339, or Unix seconds or milliseconds.
func ParseTime(text []byte) (time.Time, error) {
	if isRFC3339 := len(text) > 4 && text[4] == '-'; isRFC3339 {
		at, ok := args.ParseTime(text)
		if !ok {
			return at, args.InvalidBecause(text, "not a time in RFC 3339, such as 2026-01-31T09:30:00Z")
		}
		return at, nil
	}
	n, ok := args.ParseFloat(text)
	if !ok {
		return time.Time{}, args.InvalidBecause(text, "a time is RFC 3339, or Unix seconds or milliseconds")
	}
	micros := n * 1e6 // a float64 holds a present-day time to the microsecond
	if n >= leastMilliseconds {
		micros = n * 1e3
	}
	return time.UnixMicro(int64(max(0, min(math.Round(micros), 1<<62)))), nil
}

// ParseDeviceTime is ParseTime for a report, in Unix nanoseconds. It refuses a time so far ahead that it
// would freeze an object.
func ParseDeviceTime(text []byte) (int64, error) {
	at, err := ParseTime(text)
	switch {
	case err != nil:
		return 0, err
	case !at.After(time.Unix(0, 0)):
		return 0, args.InvalidBecause(text, "a time must be after 1970")
	case time.Until(at) > maxClockLead:
		return 0, args.InvalidBecause(text, "the time is more than a day ahead of the server's clock")
	}
	return at.UnixNano(), nil
}

func (s *Set) run(x *call) error {
	// RETURN and the conditions tell what is stored.
	if err := x.allowStoring(s.Key, isPoint(&s.Value) && !s.returns && s.Only == engine.Always); err != nil {
		return err
	}
	switch err := x.tx.Set(&s.Set); {
	case err == nil && s.returns:
		return x.show(s.Key, s.ID, &s.display)
	case err == nil:
		return nil
	case missing(err):
		s.Skipped = engine.ErrIDNotFound
	case errors.Is(err, engine.ErrIDExists), errors.Is(err, engine.ErrStale):
		s.Skipped = err
	default:
		return err
	}
	x.reply.Miss(s.Skipped).Null()
	return nil
}
