package command

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strconv"
	"time"

	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/internal/spatial/track"
)

// The limits of history.
const (
	MinRetention = time.Second
	MaxRetention = 36500 * 24 * time.Hour

	defaultFixes = 1000
	// MaxFixes is the most in one reply.
	MaxFixes = 100_000
)

const periodSyntax = "[FROM time] [TO time] [CURSOR cursor] [LIMIT count]"

// ErrReversedPeriod says that a period's ends are in the wrong order.
var ErrReversedPeriod = errors.New("the period ends before it begins")

func init() {
	register(spec{
		name: "HISTORY", arity: -2, keys: 1, role: access.Read, mode: modeRead, group: groupCollections,
		syntax: "key [retention | OFF]", summary: "Show or set how long a collection keeps the positions of its objects.",
		notes: "The retention has a unit, as in `90m`, `12h` or `30d`, and the collection need not exist. `OFF` discards every track. " +
			"Both need the write role. With neither, the reply has `retention_s`, `tracks`, `fixes` and `bytes`, which are 0 if history is off. " +
			"See [history](history.md).",
		parse: parseHistory,
	}, spec{
		name: "TRACK", arity: -3, keys: 1, role: access.Read, mode: modeRead, group: groupObjects,
		syntax: "key id " + periodSyntax, summary: "List where an object has been, oldest first.",
		notes: "The reply is a cursor, 0 after the last page, and the fixes: each a time, a latitude and a longitude. " +
			"A page has 1,000 unless `LIMIT` asks for up to 100,000.",
		parse: parseTrack,
	}, spec{
		name: "FORGET", arity: 3, keys: 1, role: access.Write, mode: modeWrite, group: groupObjects,
		syntax: "key id", summary: "Erase an object's track, and return 1 if it had one.",
		notes: "The object stays. See [erasing](history.md#erasing) for when the fixes have left the disk.",
		parse: func(p *parser) command { return &Forget{Key: p.Next(), ID: p.Next()} },
	})
}

// GetHistory describes a collection's history.
type GetHistory struct {
	Key []byte

	History History
}

// History is the document of a collection's history. It is all zeros if there is none.
type History struct {
	RetentionS float64 `json:"retention_s"`
	Tracks     int     `json:"tracks"`
	Fixes      int     `json:"fixes"`
	Bytes      int     `json:"bytes"`
}

// SetHistory sets how long a collection keeps its fixes.
type SetHistory struct {
	Key       []byte
	Retention time.Duration // 0 for off
}

func parseHistory(p *parser) command {
	key := p.Next()
	if !p.More() {
		return &GetHistory{Key: key}
	}
	c := &SetHistory{Key: key}
	// The row is that of the form which reads. This form is checked, and run, as the write that it is.
	write := *p.step.spec
	write.role, write.mode = access.Write, modeWrite
	p.step.mode = modeWrite
	p.Fail(p.check(&write, [][]byte{key}))
	if !p.Keyword("OFF") {
		word := p.Next()
		var err error
		if c.Retention, err = parseDuration(string(word)); err != nil || c.Retention < MinRetention || c.Retention > MaxRetention {
			p.Fail(args.InvalidBecause(word, "a retention is a number and a unit, such as 90m, 12h or 30d, from 1s to 36500d; or OFF"))
		}
	}
	return c
}

func (*GetHistory) row() string { return "HISTORY" }

func (c *GetHistory) run(x *call) error {
	if err := x.allowHistory(c.Key); err != nil {
		return err
	}
	retention, stats := x.db.History(c.Key)
	c.History = History{retention.Seconds(), stats.Tracks, stats.Fixes, stats.Bytes}
	return x.writeDocument("history", c.History)
}

// allowHistory is allow for a read of tracks, which are no part of a moment.
func (x *call) allowHistory(key []byte) error {
	if x.db == nil {
		x.abandon = errNeedsLock
		return x.abandon
	}
	return x.allow(key)
}

// The row of HISTORY would let a reader run it.
func (*SetHistory) row() string { return "FORGET" }

func (c *SetHistory) run(x *call) error {
	if err := x.allow(c.Key); err != nil {
		return err
	}
	// Above maxmemory a retention may still be changed, since a shorter one makes room.
	if kept, _ := x.db.History(c.Key); kept == 0 && c.Retention > 0 && x.service.overMemory.Load() {
		return ErrOutOfMemory
	}
	return x.tx.SetHistory(c.Key, c.Retention)
}

// Forget erases an object's track.
type Forget struct {
	Key, ID []byte

	Forgot bool
}

func (*Forget) row() string { return "FORGET" }

func (c *Forget) run(x *call) (err error) {
	if err = x.allow(c.Key); err == nil {
		c.Forgot, err = x.tx.Forget(c.Key, c.ID)
		x.reply.Bool(c.Forgot)
	}
	return err
}

// A Range selects a page of what happened in a period.
type Range struct {
	From, To *time.Time // nil for no limit
	Cursor   string     // empty or "0" for the first page
	Limit    int        // 0 for the default
}

// ParsePeriodEnd is ParseTime for either end of a period. It refuses a number that is negative, or so large
// that it must be in another unit, since a period of those would look like one in which nothing happened.
func ParsePeriodEnd(text []byte) (time.Time, error) {
	const lastYear = 9999 // that RFC 3339 can write
	t, err := ParseTime(text)
	if err == nil && (text[0] == '-' || t.Year() > lastYear) {
		err = args.InvalidBecause(text, "a number is Unix seconds or milliseconds, from 1970 to the year 9999")
	}
	return t, err
}

// option reads one of periodSyntax, and reports whether one came next.
func (r *Range) option(p *parser, maxLimit int) bool {
	readTime := func() *time.Time {
		t, err := ParsePeriodEnd(p.Next())
		p.Fail(err)
		return &t
	}
	switch {
	case p.Keyword("FROM"):
		r.From = readTime()
	case p.Keyword("TO"):
		r.To = readTime()
	case p.Keyword("CURSOR"):
		r.Cursor = string(p.Next())
	case p.Keyword("LIMIT"):
		r.Limit = p.IntIn(1, maxLimit)
	default:
		return false
	}
	return true
}

func (r *Range) period() (track.Period, error) {
	p := track.Always
	if r.From != nil {
		p.From = r.From.UnixMilli()
	}
	if r.To != nil {
		p.To = r.To.UnixMilli()
	}
	if r.From != nil && r.To != nil && r.To.Before(*r.From) {
		return p, ErrReversedPeriod
	}
	return p, nil
}

// Track reads an object's fixes.
type Track struct {
	Key, ID []byte
	Range
	// MaxPoints, if set, takes the whole period in place of a page, and thins it.
	MaxPoints int

	Known  bool // whether the id has a track or an object
	Fixes  []track.Fix
	Next   string  // the cursor of the next page
	Count  int     // of the fixes before they were thinned
	Meters float64 // along those, from the last of the page before
}

func parseTrack(p *parser) command {
	c := &Track{Key: p.Next(), ID: p.Next()}
	eachOption(p, func() bool { return c.option(p, MaxFixes) })
	return runFunc(c.write)
}

func (*Track) row() string { return "TRACK" }

// find returns the track, and the part of the period from the cursor on. It lets go of the lock if it can.
func (c *Track) find(x *call) (t track.Track, p track.Period, err error) {
	if p, err = c.period(); err != nil {
		return t, p, err
	}
	from, err := strconv.ParseUint(cmp.Or(c.Cursor, noCursor), 10, 63)
	if err != nil {
		return t, p, ErrBadCursor
	}
	p.From = max(p.From, int64(from))
	if t, err = x.db.Track(c.Key, c.ID, p); x.alone && x.tx == nil {
		x.unlock()
	}
	return t, p, err
}

// page gathers the first page of some fixes.
func (c *Track) page(fixes iter.Seq[track.Fix]) {
	c.Fixes, c.Next = make([]track.Fix, 0, min(cmp.Or(c.Limit, defaultFixes), 512)), noCursor
	for f := range fixes {
		if len(c.Fixes) == cmp.Or(c.Limit, defaultFixes) {
			c.Next = strconv.FormatInt(f.Time, 10)
			break
		}
		c.Fixes = append(c.Fixes, f)
	}
}

func (c *Track) write(x *call) error {
	if err := x.allowHistory(c.Key); err != nil {
		return err
	}
	t, p, err := c.find(x)
	if err != nil {
		return err
	}
	c.page(t.Fixes(p))
	w, text := x.reply, make([]byte, 0, len(time.RFC3339Nano))
	w.Record()
	w.Name("cursor").String(c.Next)
	w.Name("fixes").Array()
	for _, f := range c.Fixes {
		w.Record()
		w.Name("time").Bulk(f.UTC().AppendFormat(text, time.RFC3339Nano))
		w.Name("lat").Float(f.Point().Lat)
		w.Name("lon").Float(f.Point().Lon)
		w.End()
	}
	w.End()
	w.End()
	return nil
}

func (c *Track) run(x *call) error {
	if err := x.allow(c.Key); err != nil {
		return err
	}
	view := x.db.Collection(c.Key)
	c.Known = x.db.HasTrack(c.Key, c.ID) || view != nil && view.Get(c.ID, &x.object)
	t, p, err := c.find(x)
	if err != nil {
		return err
	}
	if c.MaxPoints > 0 {
		c.Count, c.Meters = track.Measure(t.Fixes(p))
		c.Fixes, c.Next = track.Thin(t.Fixes(p), c.Count, c.MaxPoints), noCursor
		return nil
	}
	c.page(t.Fixes(p))
	measured := c.Fixes
	if last, ok := t.Before(p.From); ok && (c.From == nil || last.Time >= c.From.UnixMilli()) {
		measured = slices.Concat([]track.Fix{last}, c.Fixes)
	}
	_, c.Meters = track.Measure(slices.Values(measured))
	c.Count = len(c.Fixes)
	return nil
}
