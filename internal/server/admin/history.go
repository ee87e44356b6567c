package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"latlng/internal/command"
	"latlng/internal/engine"
	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/track"
)

func getHistory(x *exchange) error { return x.answerWithHistory() }

// answerWithHistory runs any commands, and replies with the collection's history as they leave it.
func (x *exchange) answerWithHistory(commands ...command.Command) error {
	c := &command.GetHistory{Key: []byte(x.r.PathValue("key"))}
	if err := x.do(append(commands, c)...); err != nil {
		return err
	}
	return x.reply(http.StatusOK, c.History)
}

func putHistory(x *exchange) error {
	var body struct {
		RetentionS *float64 `json:"retention_s"`
	}
	least, most := command.MinRetention.Seconds(), command.MaxRetention.Seconds()
	switch err := x.decode(&body); {
	case err != nil:
		return err
	case body.RetentionS == nil:
		return missing("retention_s")
	case *body.RetentionS < least || *body.RetentionS > most:
		return badMemberf("retention_s", "must be from %.0f to %.0f; DELETE turns history off", least, most)
	}
	retention := time.Duration(*body.RetentionS*1000) * time.Millisecond
	return x.answerWithHistory(&command.SetHistory{Key: []byte(x.r.PathValue("key")), Retention: retention})
}

func deleteHistory(x *exchange) error {
	if err := x.do(&command.SetHistory{Key: []byte(x.r.PathValue("key"))}); err != nil {
		return err
	}
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}

func forgetTrack(x *exchange) error {
	c := &command.Forget{Key: []byte(x.r.PathValue("key")), ID: []byte(x.r.PathValue("id"))}
	if err := x.do(c); err != nil {
		return err
	}
	if !c.Forgot {
		return engine.ErrIDNotFound
	}
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}

// periodEnd reads a member that is one end of a period. One that is absent is nil.
func periodEnd(member, text string, given bool) (*time.Time, error) {
	if !given {
		return nil, nil
	}
	t, err := command.ParsePeriodEnd([]byte(text))
	if err != nil {
		return nil, badMember(member, err)
	}
	return &t, nil
}

// periodParameter is periodEnd for the query, where the + of an offset comes as a space unless it was escaped.
func (x *exchange) periodParameter(name string) (*time.Time, error) {
	text := x.query.Get(name)
	if date, clock, ok := strings.Cut(text, "T"); ok {
		text = date + "T" + strings.Replace(clock, " ", "+", 1)
	}
	return periodEnd(name, text, x.query.Has(name))
}

func getTrack(x *exchange) error {
	c := &command.Track{Key: []byte(x.r.PathValue("key")), ID: []byte(x.r.PathValue("id"))}
	var errs [4]error
	c.From, errs[0] = x.periodParameter("from")
	c.To, errs[1] = x.periodParameter("to")
	c.Limit, errs[2] = x.intParameter("limit", 1, command.MaxFixes)
	c.MaxPoints, errs[3] = x.intParameter("max_points", 2, command.MaxFixes)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if c.MaxPoints > 0 && (c.Limit > 0 || x.query.Has("cursor")) {
		return badMemberf("max_points", "thins the whole period, so it cannot be given with limit or cursor")
	}
	c.Limit, c.Cursor = cmp.Or(c.Limit, command.MaxFixes), x.query.Get("cursor")
	if err := x.do(c); err != nil {
		return err
	}
	if !c.Known {
		return engine.ErrIDNotFound
	}
	return x.send(http.StatusOK, geoJSON, trackJSON(c))
}

func trackJSON(c *command.Track) []byte {
	text := gjson.AppendJSONString([]byte(`{"type":"Feature","id":`), string(c.ID))
	text = appendPath(append(text, `,"geometry":`...), c.Fixes)
	text = append(text, `,"properties":{"times":[`...)
	for _, f := range c.Fixes {
		text = append(f.UTC().AppendFormat(append(separate(text), '"'), time.RFC3339Nano), '"')
	}
	return fmt.Appendf(text, `],"distance_m":%.2f,"fixes":%d},"cursor":"%s"}`, c.Meters, c.Count, c.Next)
}

// appendPath appends a LineString, or what GeoJSON has in its place for fewer than two positions.
func appendPath(text []byte, fixes []track.Fix) []byte {
	switch len(fixes) {
	case 0:
		return append(text, "null"...)
	case 1:
		return geo.FromPoint(fixes[0].Point()).AppendJSON(text)
	}
	text = append(text, `{"type":"LineString","coordinates":[`...)
	for _, f := range fixes {
		p := f.Point()
		text = fmt.Appendf(separate(text), "[%s,%s]", number(p.Lon), number(p.Lat))
	}
	return append(text, "]}"...)
}
