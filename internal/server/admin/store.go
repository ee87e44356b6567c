package admin

import (
	"errors"
	"net/http"
	"time"

	"latlng/internal/access"
	"latlng/internal/command"
	"latlng/internal/lang/args"
	"latlng/internal/server/positions"
)

// storeParameters are taken by every route that stores positions. Those of phones ignore what they do not know.
var (
	storeParameters     = []string{"ttl_s", "user", "password"}
	osmAndParameters    = append([]string{"id", "lat", "lon", "timestamp", "speed", "speed_unit", "accuracy", "bearing", "altitude", "batt"}, storeParameters...)
	ownTracksParameters = append([]string{"id", "u", "d"}, storeParameters...)
)

// stored is the reply to a request that stores positions.
type stored struct {
	Stored  int `json:"stored"`
	Late    int `json:"late"`
	Ignored int `json:"ignored,omitzero"`
}

// badItem is the usual reply of an error, with the item at fault.
type badItem struct {
	Error  string `json:"error"`
	Member string `json:"member,omitzero"`
	Index  int    `json:"index"`
}

func postObjects(x *exchange) error {
	return x.store(positions.Objects, (*positions.Batch).ReadObjects)
}

func putObject(x *exchange) error {
	return x.store(positions.Objects, func(b *positions.Batch, body []byte) error { return b.ReadObject(body, x.r.PathValue("id")) })
}

func takeOsmAnd(x *exchange) error {
	if x.r.Method == http.MethodHead { // ServeMux takes it for a GET, and link checkers send it
		x.w.Header().Set("Allow", "GET, POST")
		return &failure{status: http.StatusMethodNotAllowed, text: "this path takes GET, POST"}
	}
	return x.store(positions.OsmAnd, func(b *positions.Batch, body []byte) error { return b.ReadOsmAnd(x.query, body) })
}

func takeOwnTracks(x *exchange) error {
	return x.store(positions.OwnTracks, func(b *positions.Batch, body []byte) error { return b.ReadOwnTracks(x.query, x.r.Header, body) })
}

func deleteObject(x *exchange) error {
	if err := x.do(&command.DeleteObject{Key: []byte(x.r.PathValue("key")), ID: []byte(x.r.PathValue("id"))}); err != nil {
		return err
	}
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}

type batchReader func(b *positions.Batch, body []byte) error

// store serves a request that brings positions.
func (x *exchange) store(format positions.Format, read batchReader) error {
	tally := &x.handler.config.Positions[format]
	result, err := x.storeBatch(format, read)
	if err != nil {
		tally.Refused.Add(1)
		if item, ok := errors.AsType[*positions.Fault](err); ok {
			return x.reply(http.StatusBadRequest, badItem{item.Error(), item.Member, item.Index})
		}
		return err
	}
	tally.Stored.Add(int64(result.Stored))
	tally.Late.Add(int64(result.Late))
	tally.Ignored.Add(int64(result.Ignored))
	if format == positions.OwnTracks {
		return x.send(http.StatusOK, "application/json", []byte("[]")) // the app reads the reply as messages for itself
	}
	return x.reply(http.StatusOK, result)
}

func (x *exchange) storeBatch(format positions.Format, read batchReader) (stored, error) {
	key := []byte(x.r.PathValue("key"))
	if err := x.user.AllowKey(access.Report, key); err != nil {
		return stored{}, err
	}
	if format == positions.Objects {
		if err := x.readQuery(storeParameters); err != nil {
			return stored{}, err
		}
	}
	ttl, err := x.takeTTL()
	if err != nil {
		return stored{}, err
	}
	body, err := x.body()
	if err != nil {
		return stored{}, classify(err, http.StatusBadRequest) // such as a broken chunk
	}
	b := positions.Batch{MaxMembers: x.settings.MaxArguments}
	if err := read(&b, body); errors.Is(err, positions.ErrTooMany) {
		return stored{}, &failure{status: http.StatusRequestEntityTooLarge, text: err.Error()}
	} else if err != nil {
		return stored{}, err
	}
	if x.bodyMemory.Set(len(body) + b.Size()); x.account.Evicted() {
		return stored{}, errCutOff
	}
	for i := range b.Sets {
		b.Sets[i].TTL, b.Sets[i].Expires = ttl, ttl != 0
	}
	c := command.NewSetAll(key, b.Sets)
	err = x.do(c)
	return stored{len(b.Sets) - c.Late, c.Late, b.Ignored}, err
}

// takeTTL returns ttl_s, or 0, and removes it from the query so that it does not become a field.
func (x *exchange) takeTTL() (time.Duration, error) {
	if !x.query.Has("ttl_s") {
		return 0, nil
	}
	words := args.Scan([][]byte{[]byte(x.query.Get("ttl_s"))})
	x.query.Del("ttl_s")
	if ttl := words.Seconds(); words.End() == nil && ttl > 0 {
		return ttl, nil
	}
	return 0, badMemberf("ttl_s", "must be a number of seconds above 0")
}
