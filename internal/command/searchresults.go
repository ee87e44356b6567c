package command

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"latlng/collection"
	"latlng/internal/lang/query"
	"latlng/internal/lang/script"
)

// What a search may cost under the shared lock, where it keeps writers waiting.
// Past either it starts again on a snapshot. Most searches never get that far,
// and so never make a writer copy a page.
const (
	lockedTime = 2 * time.Millisecond
	lockedWork = 256 << 10 // bytes of results, which take about as long to render
)

// resultOverhead is the work of rendering any result, in the unit of lockedWork.
const resultOverhead = 96

// maxPooledNames keeps one search of very many fields from leaving its memory in the pool.
const maxPooledNames = 4096

// results is one page of a search. A reply starts with what is known last, the
// cursor and the names of the fields, so the ids are gathered first.
type results struct {
	call  *call
	query *query.Query
	view  *collection.View
	page  query.Page
	ids   idList              // they point into view's memory
	names map[string]struct{} // of their fields, if the reply lists them

	locked    bool
	began     time.Time
	timeLimit time.Duration // how long after began to stop
	work      int
	room      int // what is left of the reply limit, at most

	// The methods that Query.Run takes, bound once for all the uses of this value.
	stopFunc func() bool
	addFunc  func(*collection.Object) bool
}

var resultsPool = sync.Pool{New: func() any {
	r := &results{names: map[string]struct{}{}}
	r.stopFunc, r.addFunc = r.stop, r.add
	return r
}}

// search runs a query. The caller frees the results before the call finishes.
func (x *call) search(q *query.Query) (*results, error) {
	view, err := x.view(q.Key)
	if err != nil {
		return nil, err
	}
	if q.Stored != nil {
		g, err := x.storedArea(*q.Stored)
		if err != nil {
			return nil, err
		}
		q.Resolve(g)
	}
	if q.Scripted {
		q.SetDeadline(x.scriptDeadline())
	}
	r := resultsPool.Get().(*results)
	r.call, r.query = x, q
	// Scripts and cutting shapes can be slow on a single object.
	brief := view == nil || !q.Scripted && !q.Clips() && q.Output.Form != query.Tile
	if brief {
		err = r.gather(view, true)
	}
	if !brief || errors.Is(err, query.ErrStopped) {
		err = r.gather(x.detach(view), false)
	}
	if err != nil {
		err = r.explain(err)
		r.free()
		return nil, err
	}
	return r, nil
}

func (r *results) gather(view *collection.View, locked bool) (err error) {
	r.reset()
	r.view, r.locked, r.began, r.timeLimit = view, locked, time.Now(), math.MaxInt64
	r.work, r.room = 0, r.call.service.settings.Current().MaxReplyBuffer
	if locked {
		r.timeLimit = lockedTime
	}
	if deadline := r.call.deadline; !deadline.IsZero() {
		r.timeLimit = min(r.timeLimit, deadline.Sub(r.began))
	}
	r.page, err = r.query.Run(view, r.stopFunc, r.addFunc)
	return err
}

func (r *results) stop() bool { return time.Since(r.began) >= r.timeLimit }

func (r *results) add(o *collection.Object) bool {
	r.ids.add(o.ID)
	if r.showsFields() && r.call.reply.Format().JSON {
		for name := range o.Fields.All() {
			if _, seen := r.names[string(name)]; !seen {
				r.names[string(name)] = struct{}{}
			}
		}
	}
	work := resultOverhead + len(o.ID) + len(o.Text) + len(o.Fields) + o.Geometry.Size()
	r.work += work
	if r.query.Output.Form == query.Tile {
		r.room -= work // a tile is built whole, before the writer can measure it
	} else {
		r.room -= len(o.ID) + len(`"",`)
	}
	return r.room >= 0 && (!r.locked || r.work+r.ids.len()*len(r.names) <= lockedWork)
}

// explain words the error of a search that will not be tried again.
func (r *results) explain(err error) error {
	switch {
	case r.room < 0:
		return fmt.Errorf("the reply is larger than the limit of %d bytes; ask for less at a time",
			r.call.service.settings.Current().MaxReplyBuffer)
	case errors.Is(err, query.ErrStopped), errors.Is(err, script.ErrTime) && r.call.expired():
		return ErrTimeout
	}
	return err
}

func (r *results) showsFields() bool {
	form := r.query.Output.Form
	return !r.query.NoFields && form != query.IDs && form != query.Tile
}

// object returns a result as it is stored. It is valid until the next call.
func (r *results) object(id []byte) *collection.Object {
	r.view.Get(id, &r.call.object)
	return &r.call.object
}

func (r *results) reset() {
	r.ids.reset()
	clear(r.names)
}

func (r *results) free() {
	if len(r.names) <= maxPooledNames {
		r.reset()
		r.call, r.query, r.view = nil, nil, nil
		resultsPool.Put(r)
	}
}
