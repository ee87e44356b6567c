package command

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"latlng/collection"
	"latlng/internal/access"
	"latlng/internal/config"
	"latlng/internal/lang/query"
	"latlng/resp"
)

// scatter stores points in the collection k, between 0° and 1°, with ids from 0.
func (s *testServer) scatter(points int) {
	script := "for i = 0, ARGV[1] - 1 do redis.call('SET', 'k', i, 'POINT', math.random(), math.random()) end"
	if got := s.dial().do(fmt.Sprintf("EVALNA %q 0 %d", script, points)); got != "nil" {
		s.t.Fatal(got)
	}
}

// A write in the middle of a long search would never be answered if the search still held the lock.
func TestLongSearchesLetWritersIn(t *testing.T) {
	s := start(t)
	s.scatter(5000)
	c := s.dial()
	for _, line := range []string{"SCAN k LIMIT 9999", "NEARBY k LIMIT 9999 POINT 0 0", "WITHIN k LIMIT 9999 HASH s"} {
		q, err := query.Parse(bytes.Fields([]byte(line)), query.Options{})
		if err != nil {
			t.Fatal(err)
		}
		seen := 0
		search := Search{Query: q, Each: func(o *collection.Object) bool {
			if seen++; seen == 1 {
				c.do("RENAME k old")
				c.do("PDEL old *")
			}
			return !o.Geometry.Empty()
		}}
		if err := s.Do(&access.User{Role: access.Read}, &search); err != nil || seen != 5000 {
			t.Errorf("%s saw %d objects: %v", line, seen, err)
		}
		s.scatter(5000)
	}
}

func TestEvalNALetsWritersIn(t *testing.T) {
	s := start(t, func(c *config.Config) { c.ScriptTimeout = time.Minute; c.ScriptMaxMemory = 1 << 30 })
	waiter, writer := s.dial(), s.dial()
	waiter.send(`EVALNA "redis.call('SET', 'k', 'ready', 'STRING', 1) repeat until redis.call('GET', 'k', 'go') return 1" 0`)
	for writer.do("GET k ready") == "nil" {
		continue
	}
	writer.do("SET k go STRING 1")
	if got := waiter.read(); got != "1" {
		t.Error(got)
	}
}

func TestScriptIsOneBatch(t *testing.T) {
	s := start(t)
	before := s.engine.Last()
	s.dial().do(`EVAL "for i = 1, 3 do redis.call('SET', 'k', i, 'POINT', 1, 1) end" 0`)
	if batches := s.engine.Last() - before; batches != 1 {
		t.Errorf("%d batches", batches)
	}
}

func TestSearchAndScriptLimits(t *testing.T) {
	s := start(t, func(c *config.Config) { c.MaxReplyBuffer = 4096 })
	s.scatter(1000)
	c := s.dial()
	for _, line := range []string{
		"SCAN k LIMIT 1000 IDS", "SCAN k", "INTERSECTS k MVT 0 0 0", `EVAL "redis.call('SCAN', 'k')" 0`, `EVAL "return ('x'):rep(5000)" 0`,
	} {
		if got := c.do(line); !strings.Contains(got, "the reply is larger than the limit of 4096 bytes") {
			t.Errorf("%s: %.100s", line, got)
		}
	}

	c = start(t, func(c *config.Config) { c.ScriptTimeout = 10 * time.Millisecond }).dial()
	c.do("SET k a POINT 1 1")
	for _, line := range []string{`EVAL "while true do end" 0`, `SCAN k WHEREEVAL "while true do end" 0`} {
		if got := c.do(line); got != "-ERR script ran out of time" {
			t.Errorf("%s: %.100s", line, got)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	s := start(b, func(c *config.Config) { c.ScriptTimeout = time.Minute })
	s.scatter(200_000)
	for name, request := range map[string]func(lat, lon float64) string{
		"nearby": func(lat, lon float64) string {
			return fmt.Sprintf("NEARBY k LIMIT 10 IDS POINT %.6f %.6f 5000", lat, lon)
		},
		"within": func(lat, lon float64) string {
			return fmt.Sprintf(`WITHIN k COUNT OBJECT {"type":"Polygon","coordinates":[[[%.6[1]f,%.6[2]f],[%.6[3]f,%.6[2]f],[%.6[1]f,%.6[4]f],[%.6[1]f,%.6[2]f]]]}`,
				lon, lat, lon+0.05, lat+0.05)
		},
	} {
		b.Run(name, func(b *testing.B) {
			random, requests := rand.New(rand.NewPCG(1, 2)), make([][][]byte, 1024)
			for i := range requests {
				requests[i] = bytes.Fields([]byte(request(random.Float64(), random.Float64())))
			}
			x := call{service: s.Service, user: &access.User{Role: access.Read}, reply: resp.NewWriter(resp.Format{}, 1<<20), alone: true}
			p := parser{service: x.service, user: x.user}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				st := p.prepare(requests[i%len(requests)])
				x.reply.Reset()
				x.lock(st.mode)
				x.answer(&st)
				x.finish()
				if x.reply.Bytes()[0] == '-' {
					b.Fatalf("%s", x.reply.Bytes())
				}
			}
		})
	}
}
