package transport

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"latlng/internal/access"
)

// everyObject is the LIMIT of a tile whose URL has none.
const everyObject = "100000000"

var tilePath = regexp.MustCompile(`^(.+)/([^/]+)/([^/]+)/([^/]+)\.(?:mvt|pbf)$`)

func isTile(path string) bool {
	return strings.HasSuffix(path, ".mvt") || strings.HasSuffix(path, ".pbf")
}

// tileCommand returns the search for a tile. It ignores unknown parameters, which maps add to defeat caches.
func tileCommand(path, query string) (command, *refusal) {
	parts := tilePath.FindStringSubmatch(path)
	if parts == nil {
		return command{}, refusef(http.StatusNotFound, "a tile's path is /{key}/{z}/{x}/{y}.mvt")
	}
	// Tile38 decodes the key a second time, which is the only way to give it a space.
	key, badKey := url.PathUnescape(parts[1])
	options, badQuery := url.ParseQuery(query)
	if err := cmp.Or(badKey, badQuery); err != nil {
		return command{}, unreadable(err)
	}
	thinning, amount := "LIMIT", cmp.Or(options.Get("limit"), everyObject)
	if level := options.Get("sparse"); level != "" {
		thinning, amount = "SPARSE", level
	}
	c, z, x, y := command{kind: kindTile}, parts[2], parts[3], parts[4]
	for _, word := range []string{"INTERSECTS", key, thinning, amount, "MVT", x, y, z} {
		c.words = append(c.words, []byte(word))
	}
	return c, nil
}

// serveTile tells the client's faults from the server's, since a map looks only at the status.
func (x *exchange) serveTile(words [][]byte, denied error) *refusal {
	if denied != nil {
		return &refusal{http.StatusUnauthorized, denied}
	}
	if err := x.session.Readable(); err != nil {
		_ = x.fail(http.StatusInternalServerError, err)
		return nil
	}
	if err := x.session.Check(words); errors.Is(err, access.ErrDenied) {
		return &refusal{http.StatusForbidden, err}
	} else if err != nil {
		return &refusal{http.StatusBadRequest, err}
	}
	return x.run(words, http.StatusInternalServerError, func(reply []byte) error {
		tile, err := base64.RawStdEncoding.DecodeString(gjson.GetBytes(reply, "mvt").Str)
		if err != nil {
			return err
		}
		return x.respond(http.StatusOK, "application/vnd.mapbox-vector-tile", tile)
	})
}
