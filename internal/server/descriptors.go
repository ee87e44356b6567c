package server

import (
	"cmp"
	"fmt"
	"sort"

	"latlng/internal/hangup"
)

const (
	// reservedFiles are kept for the standard streams, the listeners, the log and its compaction,
	// backups, SQLite, NATS, and the files that a reload or a scrape reads.
	reservedFiles = 32
	minOpenFiles  = 64
)

// connections are limits on those of each kind.
type connections struct{ resp, http, outgoing, ingest int }

// files is how many descriptors they can take. A port also holds some clients while it tells them of
// its limit. An attempt that is dialling may have two sockets, for IPv4 and IPv6, and the outbox gives
// attempts two thirds of its connections at most.
func (c connections) files() int {
	n := c.resp + hangup.Slots(c.resp) + c.outgoing + c.outgoing*2/3
	for _, port := range []int{c.http, c.ingest} {
		if port > 0 {
			n += port + hangup.Slots(port)
		}
	}
	return n
}

// fit lowers the limits until they need no more than some descriptors. Each kind keeps a share of
// its own, so that idle clients can neither stop webhooks nor shut out another port.
func fit(wanted connections, files int) connections {
	ingest := min(wanted.ingest, files/16) // out of the admin port's share
	c := connections{1, min(wanted.http, files/8-ingest), min(wanted.outgoing, files/4), ingest}
	raise := func(limit *int, most int) {
		least := *limit
		more := sort.Search(most-least, func(more int) bool {
			*limit = least + more + 1
			return c.files() > files
		})
		*limit = least + more
	}
	raise(&c.resp, wanted.resp)
	raise(&c.outgoing, wanted.outgoing)
	raise(&c.http, wanted.http)
	raise(&c.ingest, wanted.ingest)
	return c
}

// fitDescriptors sets the limits on connections, given the process's limit on open files.
func (s *Server) fitDescriptors(limit int) error {
	if limit < minOpenFiles {
		return fmt.Errorf("the limit on open files is %d, and the server needs %d: raise ulimit -n or LimitNOFILE", limit, minOpenFiles)
	}
	c, outbox := s.settings.Current(), &s.parts.Outbox
	// The outbox keeps two idle connections for each attempt that it may have in flight.
	wanted := connections{c.MaxConnections, c.HTTPMaxConnections, 3 * (outbox.Geofence.Concurrency + outbox.Subscription.Concurrency), c.IngestMaxConnections}
	if c.AdminListen == "" {
		wanted.http = 0
	}
	if c.IngestListen == "" {
		wanted.ingest = 0
	}
	got := fit(wanted, limit-reservedFiles)
	outbox.MaxConnections = got.outgoing
	if got != wanted {
		s.settings.LimitConnections(got.resp, cmp.Or(got.http, c.HTTPMaxConnections), cmp.Or(got.ingest, c.IngestMaxConnections))
		s.logger.Warn("lowered the limits on connections to fit the limit on open files; raise ulimit -n or LimitNOFILE",
			"open_files", limit, "needed", wanted.files()+reservedFiles,
			"max_connections", got.resp, "http_max_connections", got.http, "outgoing", got.outgoing, "ingest_max_connections", got.ingest)
	}
	return nil
}
