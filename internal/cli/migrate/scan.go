package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/redcon"
)

const (
	// The first pages of several collections are asked for together, so that small ones cost no round trip each.
	firstPages    = 64
	firstPageSize = 32
	// Later pages grow towards pageBytes. Tile38 counts its way to each from the start, so they should be few.
	pageBytes  = 4 << 20
	pageGrowth = 16
	// pageOverlap objects are read again at first, to see that none was skipped.
	pageOverlap = 16
)

// An object is one item of a SCAN.
type object struct {
	key string
	id  []byte
	raw []byte // the id, and any value and fields, in RESP
}

func (o *object) compare(p *object) int {
	return cmp.Or(strings.Compare(o.key, p.key), bytes.Compare(o.id, p.id))
}

// A listing says what a scan asks for, and how it pages.
type listing struct {
	output   []string
	byOffset bool // otherwise by id, which Tile38 cannot
}

var (
	tile38Objects = listing{byOffset: true}
	latlngObjects = listing{}
	latlngIDs     = listing{output: []string{"IDS"}}
)

func (l listing) command(key string, limit int, from ...string) []string {
	return slices.Concat([]string{"SCAN", key}, from, []string{"LIMIT", decimal(limit)}, l.output)
}

// A scan reads the objects of some collections, by key and then id, a page ahead of its caller.
type scan struct {
	server *client
	listing

	pages chan []object
	err   error // read once pages is closed
	page  []object
}

// startScan takes the keys in order.
func startScan(server Server, keys []string, l listing) (*scan, error) {
	c, err := server.dial()
	if err != nil {
		return nil, err
	}
	s := &scan{server: c, listing: l, pages: make(chan []object, 1)}
	go func() {
		defer close(s.pages)
		s.err = s.readAll(keys)
	}()
	return s, nil
}

// next returns nil after the last object.
func (s *scan) next() (*object, error) {
	for len(s.page) == 0 {
		var open bool
		if s.page, open = <-s.pages; !open {
			return nil, s.err
		}
	}
	o := &s.page[0]
	s.page = s.page[1:]
	return o, nil
}

func (s *scan) close() {
	s.server.close()
	for range s.pages {
	}
}

func (s *scan) readAll(all []string) error {
	for keys := range slices.Chunk(all, firstPages) {
		var b batch
		for _, key := range keys {
			b.add(s.command(key, firstPageSize)...)
		}
		replies, err := s.server.all(&b)
		if err != nil {
			return err
		}
		for i, key := range keys {
			if err := s.readCollection(key, replies[i]); err != nil {
				return fmt.Errorf("scan %q: %w", key, err)
			}
		}
	}
	return nil
}

// A position is how far a collection has been read.
type position struct {
	last    *object // nil at the start
	offset  int     // of the object after it, when it was read
	overlap int
}

// readCollection starts from the reply to the first SCAN.
func (s *scan) readCollection(key string, reply redcon.RESP) (err error) {
	at, limit, start := position{overlap: pageOverlap}, firstPageSize, 0
	for err = refusalOf(reply); ; reply, start, err = s.ask(key, at, limit) {
		page, more := parsePage(key, reply)
		_, refused := errors.AsType[Refusal](err)
		switch {
		case refused && limit > 1: // the objects may be too large for one reply
			limit = max(1, limit/pageGrowth)
			continue
		case err != nil:
			return err
		case start > 0 && (len(page) == 0 || page[0].compare(at.last) > 0):
			// Objects have expired, and moved the rest to lower offsets.
			at.overlap *= 4
			continue
		}
		at.offset = start + len(page)
		limit = max(1, min(limit*pageGrowth, pageBytes/(1+len(reply.Raw)/max(1, len(page)))))
		for at.last != nil && len(page) > 0 && page[0].compare(at.last) <= 0 {
			page = page[1:]
		}
		if len(page) > 0 {
			at.last = &page[len(page)-1]
			s.pages <- page
		}
		if !more {
			return nil
		}
	}
}

// ask requests the page after a position, and returns the offset at which it starts if it goes by one.
func (s *scan) ask(key string, at position, limit int) (reply redcon.RESP, start int, err error) {
	switch {
	case at.last == nil:
		reply, err = s.server.do(s.command(key, limit)...)
	case s.byOffset:
		start = max(0, at.offset-at.overlap)
		reply, err = s.server.do(s.command(key, at.offset-start+limit, "CURSOR", decimal(start))...)
	default:
		reply, err = s.server.do(s.command(key, limit, "AFTER", string(at.last.id))...)
	}
	return reply, start, err
}

func parsePage(key string, reply redcon.RESP) (page []object, more bool) {
	items := element(reply, 1)
	page = make([]object, 0, max(0, items.Count))
	items.ForEach(func(item redcon.RESP) bool {
		id := item
		if item.Type == redcon.Array {
			id = element(item, 0)
		}
		page = append(page, object{key, id.Data, item.Raw})
		return true
	})
	return page, len(page) > 0 && element(reply, 0).Int() != 0
}
