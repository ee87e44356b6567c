package query

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"latlng/collection"
	"latlng/internal/lang/glob"
	"latlng/internal/spatial/geo"
)

// ErrStopped says that a search was interrupted by its caller.
var ErrStopped = errors.New("search was stopped")

// pollEvery is how many candidates are examined between two calls of stop.
const pollEvery = 16

// Page is the outcome of a search.
type Page struct {
	Count int
	// Cursor is the number of candidates examined so far, filtered ones
	// included, if the page filled. Otherwise, and for COUNT, it is 0.
	Cursor int
}

// SetDeadline bounds the search's WHEREEVALs, which stop cannot reach.
func (q *Query) SetDeadline(deadline time.Time) { q.limits.Deadline = deadline }

// Run searches a view, which is nil for a missing collection, and yields the
// results of one page as they are stored. A COUNT yields nothing. Between small
// steps of work Run calls stop, and a yes from that, or a no from yield, ends it
// with ErrStopped.
func (q *Query) Run(view *collection.View, stop func() bool, yield func(*collection.Object) bool) (Page, error) {
	if view == nil {
		return Page{}, nil
	}
	r := run{query: q, stop: stop, yield: yield}
	if q.sparse > 0 {
		r.grid = newGrid(q.Area, q.sparse)
	}
	counting := q.Output.Form == Count && q.Filter == nil && q.after == nil && q.sparse == 0
	switch q.Verb {
	case Scan:
		if counting {
			return q.countOf(view.Len()), nil
		}
		r.examined = q.cursor
		view.Scan(q.span(), r.visit)
	case Search:
		r.texts(view)
	case Nearby:
		view.Interruptible(r.stopped).NearestExpecting(max(q.limit, q.cursor), q.Center, q.Radius, r.visit)
	case Within, Intersects:
		mode := collection.Within
		if q.Verb == Intersects {
			mode = collection.Intersects
		}
		if counting {
			r.page = q.countOf(view.Interruptible(r.stopped).Count(q.Area, mode))
		} else {
			view.Interruptible(r.stopped).Search(q.Area, mode, r.visit)
		}
	}
	return r.page, r.err
}

// countOf returns the COUNT of a search whose candidates all pass.
func (q *Query) countOf(candidates int) Page {
	return Page{Count: min(max(0, candidates-q.cursor), q.limit)}
}

// span returns the ids, or for SEARCH the values, that MATCH and AFTER leave possible.
func (q *Query) span() collection.Range {
	r := collection.Range{Desc: q.desc, Skip: q.cursor}
	if q.Filter != nil {
		for i, pattern := range q.Filter.Patterns {
			from := []byte(glob.Prefix(pattern))
			if i == 0 || bytes.Compare(from, r.From) < 0 {
				r.From = from
			}
			if before := pastPrefix(from); i == 0 || before == nil || r.Before != nil && bytes.Compare(before, r.Before) > 0 {
				r.Before = before
			}
		}
	}
	switch {
	case len(q.after) == 0:
	case q.desc && (r.Before == nil || bytes.Compare(q.after, r.Before) < 0):
		r.Before = q.after
	case !q.desc && bytes.Compare(q.after, r.From) >= 0:
		r.From = append(bytes.Clone(q.after), 0)
	}
	return r
}

// pastPrefix returns the least string above all that start with prefix, or nil if there is none.
func pastPrefix(prefix []byte) []byte {
	for i, c := range slices.Backward(prefix) {
		if c != 0xff {
			return append(bytes.Clone(prefix[:i]), c+1)
		}
	}
	return nil
}

// run is the state of one call of Run.
type run struct {
	query    *Query
	stop     func() bool
	yield    func(*collection.Object) bool
	grid     *grid // nil without SPARSE
	examined int   // candidates, those before the cursor included
	polls    int
	page     Page
	err      error
}

func (r *run) stopped() bool {
	if r.err == nil && r.stop() {
		r.err = ErrStopped
	}
	return r.err != nil
}

// poll is stopped for a step too small to be worth a look at the clock.
func (r *run) poll() bool {
	r.polls++
	return r.polls%pollEvery == 0 && r.stopped()
}

// texts visits the strings in the query's span.
func (r *run) texts(view *collection.View) {
	span := r.query.span()
	view.Texts(span.Desc, func(o *collection.Object) bool {
		below := bytes.Compare(o.Text, span.From) < 0
		above := span.Before != nil && bytes.Compare(o.Text, span.Before) >= 0
		if below || above {
			return above == span.Desc && !r.poll()
		}
		return r.visit(o)
	})
}

// visit examines one candidate, and reports whether to go on.
func (r *run) visit(o *collection.Object) bool {
	q := r.query
	if r.poll() {
		return false
	}
	if r.examined++; r.examined <= q.cursor || !r.passes(o) {
		return r.err == nil
	}
	if q.Output.Form != Count && !r.yield(o) {
		r.err = ErrStopped
		return false
	}
	if r.page.Count++; r.page.Count == q.limit {
		if q.Output.Form != Count {
			r.page.Cursor = r.examined
		}
		return false
	}
	return r.grid == nil || !r.grid.full()
}

func (r *run) passes(o *collection.Object) bool {
	q := r.query
	name := o.ID
	if q.Verb == Search {
		name = o.Text
	}
	if !q.Filter.MatchID(name) {
		return false
	}
	var ok bool
	ok, r.err = q.Filter.Where(o.ID, o.Geometry, o.Fields)
	return ok && (r.grid == nil || r.grid.take(o.Geometry.Center()))
}

// Clips reports whether CLIP trims the results.
func (q *Query) Clips() bool { return q.clip != nil }

// Clip returns what a reply shows of a result's geometry.
func (q *Query) Clip(g geo.Geometry) geo.Geometry {
	for _, rect := range q.clip {
		g = geo.Clip(g, rect)
	}
	return g
}

// NewTile returns the empty vector tile that an MVT area names.
func (q *Query) NewTile() (*geo.Tile, error) { return geo.NewTile(q.tile.x, q.tile.y, q.tile.z) }
