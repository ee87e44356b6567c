package admin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"latlng/internal/access"
)

// tapRate is how many events a second a collection's stream carries. It is for people to watch.
const tapRate = 200

var detections = []string{"enter", "exit", "inside", "outside", "cross", "dwell", "roam", "silent", "back"}

// streamCollection sends the events of the hooks and channels on a collection.
func streamCollection(x *exchange) error {
	key := x.r.PathValue("key")
	if err := x.user.AllowKey(access.Read, []byte(key)); err != nil {
		return err
	}
	s := &tapFilter{limiter: rate.NewLimiter(tapRate, tapRate)}
	if x.query.Has("detect") {
		s.detect = strings.Split(x.query.Get("detect"), ",")
	}
	for _, name := range s.detect {
		if err := oneOf("detect", name, detections); err != nil {
			return err
		}
	}
	return x.stream(func(b *backlog) (stop func()) {
		s.send = b.add
		return x.handler.config.Commands.Tap(x.user, key, s.offer)
	})
}

// A tapFilter thins a stream to the events that were asked for, and to a rate. The engine's lock guards it.
type tapFilter struct {
	detect  []string // nil for all; a deletion has no detection, and always passes
	limiter *rate.Limiter
	skipped int // for the rate, since the last one sent
	send    sender
}

func (s *tapFilter) offer(body []byte, seq uint64) {
	if s.detect != nil {
		if detect := gjson.GetBytes(body, "detect"); detect.Exists() && !slices.Contains(s.detect, detect.Str) {
			return
		}
	}
	if !s.limiter.Allow() {
		s.skipped++
		return
	}
	if s.skipped > 0 {
		s.send(fmt.Appendf(nil, `{"skipped":%d}`, s.skipped), seq)
		s.skipped = 0
	}
	s.send(body, seq)
}
