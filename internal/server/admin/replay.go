package admin

import (
	"cmp"
	"net/http"

	"latlng/internal/command"
	"latlng/internal/storage/record"
)

type replayRequest struct {
	From     *word     `json:"from"`
	To       *word     `json:"to"`
	Limit    *int      `json:"limit"`
	Cursor   word      `json:"cursor"`
	Hook     string    `json:"hook"`
	Geofence *geofence `json:"geofence"`
}

func replay(x *exchange) error {
	var r replayRequest
	if err := x.decode(&r); err != nil {
		return err
	}
	c, err := r.command(x.r.PathValue("key"))
	if err != nil {
		return err
	}
	c.Context = x.r.Context()
	if err := x.do(c); err != nil {
		return classify(err, http.StatusBadRequest) // such as a fence that needs fields
	}
	return x.reply(http.StatusOK, c.Page)
}

func (r *replayRequest) command(key string) (*command.Replay, error) {
	c := &command.Replay{Key: key, Name: r.Hook}
	c.Cursor, c.Limit = string(r.Cursor), *cmp.Or(r.Limit, new(command.DefaultPage))
	if c.Limit < 1 || c.Limit > command.MaxPage {
		return nil, badMemberf("limit", "must be a whole number from 1 to %d", command.MaxPage)
	}
	if count(r.Hook != "", r.Geofence != nil) != 1 {
		return nil, badMemberf("", "give either hook or geofence")
	}
	var errs [3]error
	c.From, errs[0] = periodEnd("from", string(*cmp.Or(r.From, new(word))), r.From != nil)
	c.To, errs[1] = periodEnd("to", string(*cmp.Or(r.To, new(word))), r.To != nil)
	if r.Geofence != nil {
		c.Fence, errs[2] = r.Geofence.compile(record.Hook{Kind: record.Channel, Key: key}, nil)
	}
	return c, cmp.Or(errs[:]...)
}
