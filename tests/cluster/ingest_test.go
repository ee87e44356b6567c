package cluster

import (
	"net/http"
	"regexp"
	"testing"

	"latlng/tests/harness"
)

func TestOnlyTheLeadersIngestPortStores(t *testing.T) {
	t.Parallel()
	leader, followers := newSmallRig(t, 2, append([]string{"--ingest-listen", "127.0.0.1:0"}, steady...)...).whole()
	post := func(n *node) harness.Response {
		port := *n.Server
		port.AdminAddr = regexp.MustCompile(`ingest_listen=(\S+)`).FindStringSubmatch(n.Log())[1]
		return port.HTTP(http.MethodPost, "/collections/fleet/objects", `[{"id":"a","lat":1,"lon":2},{"id":"b","lat":3,"lon":4}]`)
	}
	post(followers[0]).Want(http.StatusServiceUnavailable)
	post(leader).Want(http.StatusOK)
	harness.Eventually(t, "the follower to have both", func() bool {
		return followers[0].HTTP(http.MethodGet, "/collections/fleet/objects", "").Get("features.#").Int() == 2
	})
}
