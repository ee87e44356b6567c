package metrics

import (
	"sync"
	"time"
)

// scrapeTimeout bounds a scrape's wait for each part.
const scrapeTimeout = time.Second

// A reading is of a part that can block: once a stuck log's buffer is full, a writer waits for
// room with the engine locked. Scrapes share the read in progress, so that reads do not pile up.
type reading[T any] struct {
	mu   sync.Mutex
	done chan struct{} // of the read in progress, or nil
	last *T
}

// take returns the result of read or, if that is late, of the last read that ended, which is nil
// if none has.
func (r *reading[T]) take(read func() *T) (value *T, late bool) {
	select {
	case <-r.start(read):
	case <-time.After(scrapeTimeout):
		late = true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.last, late
}

func (r *reading[T]) start(read func() *T) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done == nil {
		r.done = make(chan struct{})
		go func() {
			value := read()
			r.mu.Lock()
			defer r.mu.Unlock()
			close(r.done)
			r.last, r.done = value, nil
		}()
	}
	return r.done
}
