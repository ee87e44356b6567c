package command

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"latlng/hooks"
	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/internal/storage/record"
)

// ErrOtherCollection says that a replay named a collection, and a fence that watches another.
var ErrOtherCollection = errors.New("the fence watches another collection")

func init() {
	register(spec{
		name: "REPLAY", arity: -3, role: access.Read, mode: modeRead, flags: flagNoScript, group: groupFences,
		syntax:  periodSyntax + " (HOOK name | (NEARBY | WITHIN | INTERSECTS) key argument...)",
		summary: "List the visits that a fence would have seen in a collection's history.",
		notes: "It sends nothing. The reply is a cursor, 0 after the last page, and the visits in order of id and then of time. " +
			"It cannot be a part of `MULTI`. See [replay](history.md#replay).",
		parse: parseReplay,
	})
}

// Replay runs a fence over the tracks of its collection.
type Replay struct {
	Range
	Fence   *hooks.Hook // one that is not stored; or
	Name    string      // that of a hook or a channel
	Key     string      // if set, the collection that the fence must watch
	Context context.Context

	Page ReplayPage
}

// ReplayPage is the document of a page of past visits.
type ReplayPage struct {
	Visits []PastVisit `json:"visits"`
	Cursor string      `json:"cursor"` // "0" after the last page
}

// PastVisit is the document of a visit that a replay found.
type PastVisit struct {
	ID       string     `json:"id"`
	Zone     string     `json:"zone"`
	Entered  time.Time  `json:"entered"`
	Left     *time.Time `json:"left"`
	Duration float64    `json:"duration"`
	UnderWay bool       `json:"under_way"` // it began before the period
}

func parseReplay(p *parser) command {
	p.step.mode = modeUnlocked // so that a transaction refuses it, since that could not let go of the lock
	c := &Replay{Context: context.Background()}
	var seen keywords
	for p.More() {
		switch seen.once(p); {
		case c.option(p, MaxPage):
		case p.Keyword("HOOK"):
			c.Name = nonEmpty(p)
		case c.Name == "":
			c.parseSearch(p)
		default:
			p.Reject()
		}
	}
	if c.Name == "" && c.Fence == nil {
		p.Fail(args.ErrCount)
	}
	return c
}

func (c *Replay) parseSearch(p *parser) {
	def := record.Hook{Kind: record.Channel}
	for _, word := range p.Rest() {
		def.Search = append(def.Search, string(word))
	}
	var err error
	if c.Fence, err = CompileHook(def, p.service.scripts.Source); err != nil {
		p.Fail(err)
	} else if c.Fence.Query.Clause(def.Search, func(keyword string, _ []string) bool { return keyword == "LIMIT" }) != nil {
		p.Fail(errors.New("the LIMIT of a replay goes before its search")) // a fence would ignore it
	}
}

func (*Replay) row() string { return "REPLAY" }

// fence returns the fence, once the user is known to be allowed all that it reads.
func (c *Replay) fence(x *call) (h *hooks.Hook, err error) {
	if h = c.Fence; h == nil {
		if h, err = x.fence(c.Name); err != nil {
			return nil, err
		}
	}
	if c.Key != "" && c.Key != h.Key {
		return nil, ErrOtherCollection
	}
	if key := h.ZonesFrom(); key != "" {
		err = x.allow([]byte(key))
	}
	return h, cmp.Or(x.allow([]byte(h.Key)), err)
}

func (c *Replay) run(x *call) error {
	period, periodErr := c.period()
	first, cursorErr := c.first()
	if err := cmp.Or(periodErr, cursorErr); err != nil {
		return err
	}
	if x.db == nil {
		x.lock(modeRead)
	}
	defer x.unlock()
	h, err := c.fence(x)
	if err != nil {
		return err
	}
	tracks, err := x.db.Tracks([]byte(h.Key))
	if err != nil {
		return err
	}
	defer tracks.Release()
	retrace, err := x.db.Retrace(h)
	if err != nil {
		return err
	}
	defer retrace.Close()
	retrace.Period, retrace.First, retrace.Now = period, first, time.Unix(0, x.db.Now()).UnixMilli()
	retrace.Stop = func() bool { return x.expired() || c.Context.Err() != nil }
	x.unlock()

	c.Page = ReplayPage{Cursor: noCursor}
	retrace.Each(tracks, func(v hooks.PastVisit) bool { return c.add(v, period.From) })
	if x.expired() {
		return ErrTimeout
	}
	x.reply.Record()
	x.reply.Name("cursor").String(c.Page.Cursor)
	err = x.writeDocument("visits", c.Page.Visits)
	x.reply.End()
	return cmp.Or(err, c.Context.Err())
}

// add puts a visit on the page, or makes it the cursor if the page is full.
func (c *Replay) add(v hooks.PastVisit, from int64) bool {
	if len(c.Page.Visits) == cmp.Or(c.Limit, DefaultPage) {
		parts := []string{cursorCode.EncodeToString([]byte(v.ID)), strconv.FormatInt(v.Entered, 10), cursorCode.EncodeToString([]byte(v.Zone))}
		c.Page.Cursor = strings.Join(parts, ".")
		return false
	}
	visit := PastVisit{ID: v.ID, Zone: v.Zone, Entered: time.UnixMilli(v.Entered).UTC(), Duration: float64(v.Lasted) / 1000, UnderWay: v.Entered < from}
	if v.Left != 0 {
		visit.Left = new(time.UnixMilli(v.Left).UTC())
	}
	c.Page.Visits = append(c.Page.Visits, visit)
	return true
}

// first reads the cursor, which names the first visit of its page.
func (c *Replay) first() (hooks.PastVisit, error) {
	if c.Cursor == "" || c.Cursor == noCursor {
		return hooks.PastVisit{}, nil
	}
	parts := strings.SplitN(c.Cursor, ".", 3)
	if len(parts) != 3 {
		return hooks.PastVisit{}, ErrBadCursor
	}
	id, idErr := cursorCode.DecodeString(parts[0])
	entered, timeErr := strconv.ParseInt(parts[1], 10, 64)
	zone, zoneErr := cursorCode.DecodeString(parts[2])
	if cmp.Or(idErr, timeErr, zoneErr) != nil {
		return hooks.PastVisit{}, ErrBadCursor
	}
	return hooks.PastVisit{ID: string(id), Entered: entered, Zone: string(zone)}, nil
}
