package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"latlng/internal/command"
	"latlng/webhook"
)

const (
	groupPath = "/streams/{name}/groups/{group}"

	maxPollMillis = 300_000
)

// streamGroup reads the stream that a request names, and its group if the path has one.
func (x *exchange) streamGroup() (command.StreamGroup, error) {
	g := command.StreamGroup{Key: x.r.PathValue("name"), Group: x.r.PathValue("group")}
	if x.query.Has("account") {
		g.Key = x.query.Get("account") + "/" + g.Key
	}
	if err := command.CheckConsumerName(g.Group); g.Group != "" && err != nil {
		return g, badMember("group", err)
	}
	return g, nil
}

// streamFailure gives a stream's refusals their statuses, and takes off the codes that are for Redis clients.
func streamFailure(err error) error {
	if errors.Is(err, context.Canceled) { // or the client has gone, and reads nothing
		return &failure{status: http.StatusServiceUnavailable, text: "the server is stopping"}
	}
	for kind, status := range map[error]int{
		webhook.ErrNoStream: http.StatusNotFound, webhook.ErrNoGroup: http.StatusNotFound,
		webhook.ErrSecondGroup: http.StatusConflict, webhook.ErrGroupLimit: http.StatusConflict,
	} {
		if errors.Is(err, kind) {
			return &failure{status: status, text: kind.Error()}
		}
	}
	return err
}

func getStream(x *exchange) error {
	g, _ := x.streamGroup() // the path has no group to be at fault
	c := &command.DescribeStream{StreamGroup: g}
	if err := x.do(c); err != nil {
		return streamFailure(err)
	}
	consumers := map[string]int{}
	for _, h := range c.Info.Holders {
		consumers[h.Name] = h.Entries
	}
	return x.reply(http.StatusOK, struct {
		Group     string         `json:"group,omitzero"`
		Length    int            `json:"length"`
		Pending   int            `json:"pending"`
		Consumers map[string]int `json:"consumers"`
	}{c.Info.Group, c.Info.Length, c.Info.Held, consumers})
}

func readStream(x *exchange) error {
	g, groupErr := x.streamGroup()
	count, countErr := x.intParameter("count", 1, command.MaxPage)
	wait, waitErr := x.intParameter("wait_ms", 0, maxPollMillis)
	if err := cmp.Or(groupErr, countErr, waitErr); err != nil {
		return err
	}
	consumer := cmp.Or(x.query.Get("consumer"), "http")
	if err := command.CheckConsumerName(consumer); err != nil {
		return badMember("consumer", err)
	}
	// net/http notices that a client has gone only once the body has been read.
	if x.r.ContentLength != 0 {
		if err := x.decode(&struct{}{}); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(x.r.Context())
	defer cancel()
	defer context.AfterFunc(x.handler.open, cancel)()
	c := &command.ReadGroup{
		Context: ctx, Consumer: consumer, Count: cmp.Or(count, command.DefaultPage), Wait: time.Duration(wait) * time.Millisecond,
		Streams: []command.StreamPage{{StreamGroup: g}},
	}
	if err := x.do(c); err != nil {
		return streamFailure(err)
	}
	type entry struct {
		ID         string         `json:"id"`
		Deliveries int            `json:"deliveries"`
		Event      jsontext.Value `json:"event"`
	}
	var entries []entry
	for _, e := range c.Streams[0].Entries {
		id, _ := e.ID.AppendText(nil)
		entries = append(entries, entry{string(id), e.Deliveries, e.Event})
	}
	return x.reply(http.StatusOK, map[string][]entry{"entries": entries})
}

func ackStream(x *exchange) error {
	var body struct {
		IDs []string `json:"ids"`
	}
	g, groupErr := x.streamGroup()
	if err := cmp.Or(groupErr, x.decode(&body)); err != nil {
		return err
	}
	if body.IDs == nil {
		return missing("ids")
	}
	c := &command.Ack{StreamGroup: g}
	for i, text := range body.IDs {
		id, err := command.ParseStreamID([]byte(text))
		if err != nil {
			return badMemberf(fmt.Sprint("ids.", i), "is not an entry's id")
		}
		c.IDs = append(c.IDs, id)
	}
	return streamFailure(answerAs(x, c, "count", &c.Count))
}

func destroyGroup(x *exchange) error {
	g, err := x.streamGroup()
	if err != nil {
		return err
	}
	c := &command.DestroyGroup{StreamGroup: g}
	return answerAs(x, c, "changed", &c.Destroyed)
}
