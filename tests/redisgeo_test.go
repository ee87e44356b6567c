package tests

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"latlng/tests/harness"
)

// startRedis returns the address of a new Redis.
func startRedis(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		harness.Missing(t, "redis-server", "install the package redis-server")
	}
	addr := harness.QuietAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	server := exec.CommandContext(t.Context(), "redis-server", "--bind", host, "--port", port, "--save", "", "--dir", t.TempDir())
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test kills it
	harness.Eventually(t, "Redis to listen", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return addr
}

// A wire reads replies as they are spelled, which clients hide.
type wire struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

func dialWire(t *testing.T, addr string, protocol int) wire {
	conn := harness.Dial(t, addr, nil).Conn
	w := wire{t, conn, bufio.NewReader(conn)}
	w.do(fmt.Sprint("HELLO ", protocol))
	return w
}

// do sends an inline command, and returns each value of the reply after its type: "*2", "$Palermo", ",1.5".
func (w wire) do(line string) (values []string) {
	_ = w.conn.SetDeadline(time.Now().Add(harness.Patience)) // a failure shows in the write
	if _, err := fmt.Fprintf(w.conn, "%s\r\n", line); err != nil {
		w.t.Fatal(err)
	}
	for left := 1; left > 0; left-- {
		value := w.line()
		switch n, _ := strconv.Atoi(value[1:]); {
		case value[0] == '$' && n >= 0:
			value = "$" + w.line()
		case value[0] == '*':
			left += max(n, 0)
		case value[0] == '%':
			left += 2 * n
		}
		values = append(values, value)
	}
	return values
}

func (w wire) line() string {
	line, err := w.in.ReadString('\n')
	if err != nil {
		w.t.Fatal(err)
	}
	return strings.TrimSuffix(line, "\r\n")
}

// sameValue lets a coordinate have other digits past a float's, and a distance round the other way.
func sameValue(a, b string) bool {
	x, errA := strconv.ParseFloat(a[1:], 64)
	y, errB := strconv.ParseFloat(b[1:], 64)
	if a[0] != b[0] || errA != nil || errB != nil || a[0] != '$' && a[0] != ',' {
		return a == b
	}
	isDistance := func(s string) bool { return strings.IndexByte(s, '.') == len(s)-len(".0000") }
	return math.Abs(x-y) < 1e-12 || isDistance(a) && isDistance(b) && math.Abs(x-y) < 1.5e-4
}

// twins are latlng and Redis, which are given the same commands.
type twins struct {
	*rand.Rand
	t           *testing.T
	ours, redis wire
}

func withTwins(t *testing.T, test func(*twins)) {
	t.Helper()
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			t.Parallel()
			redis := dialWire(t, startRedis(t), protocol)
			ours := dialWire(t, harness.Start(t, "--storage", "memory").Addr, protocol)
			test(&twins{rand.New(rand.NewPCG(7, uint64(protocol))), t, ours, redis})
		})
	}
}

func (w *twins) same(format string, args ...any) []string {
	w.t.Helper()
	line := fmt.Sprintf(format, args...)
	got, want := w.ours.do(line), w.redis.do(line)
	w.compare(line, got, want)
	return got
}

func (w *twins) compare(line string, got, want []string) {
	w.t.Helper()
	if !slices.EqualFunc(got, want, sameValue) {
		w.t.Fatalf("%s\n  got %.400s\nRedis %.400s", line, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (w *twins) oneOf(choices ...string) string { return choices[w.IntN(len(choices))] }

// A region is where a collection's members are: within some degrees of a place.
type region struct {
	key              string
	lon, lat, spread float64
}

var regions = []region{
	{"city", -9.14, 38.72, 0.05}, {"origin", 0, 0, 0.5}, {"antimeridian", 180, -17, 2},
	{"arctic", 15, 84, 1}, {"antarctic", -180, -84.5, 0.5}, {"world", 0, 0, 60},
}

func (w *twins) place(r region) (lon, lat float64) {
	return math.Remainder(r.lon+r.spread*(2*w.Float64()-1), 360), r.lat + r.spread*(2*w.Float64()-1)
}

// cellCenter returns a position that Redis keeps exactly, so that both servers must give the same distances.
func (w *twins) cellCenter(r region) string {
	lon, lat := w.place(r)
	w.redis.do(fmt.Sprint("GEOADD scratch ", lon, lat, " m"))
	at := w.redis.do("GEOPOS scratch m")
	return at[2][1:] + " " + at[3][1:]
}

func (w *twins) member() string { return fmt.Sprint("m", w.IntN(60)) }

func (w *twins) several(each func() string) (all string) {
	for range 1 + w.IntN(2)*w.IntN(8) {
		all += " " + each()
	}
	return all
}

// lengths returns n lengths on the scale of a region, and their unit.
func (w *twins) lengths(r region, n int) (words string) {
	unit := w.oneOf("m", "KM", "ft", "Mi")
	meters := map[string]float64{"m": 1, "KM": 1000, "ft": 0.3048, "Mi": 1609}[unit]
	for range n {
		words += fmt.Sprint(w.Float64()*r.spread*80e3*float64(n)/meters, " ")
	}
	return words + unit
}

func (w *twins) search(r region) string {
	lon, lat := w.place(r)
	options := []string{
		w.oneOf("ASC", "desc", "COUNT 3", "DESC COUNT 4", "COUNT 99 ANY ASC", "ANY DESC COUNT 99"),
		w.oneOf("", "WITHDIST"), w.oneOf("", "withcoord"), w.oneOf("", "WITHHASH"),
	}
	var head string
	switch w.IntN(4) {
	case 0:
		head = fmt.Sprintf("GEORADIUS%s %s %v %v %s", w.oneOf("", "_RO"), r.key, lon, lat, w.lengths(r, 1))
	case 1:
		head = fmt.Sprintf("GEORADIUSBYMEMBER%s %s %s %s", w.oneOf("", "_RO"), r.key, w.member(), w.lengths(r, 1))
	default:
		head = "GEOSEARCH " + r.key
		options = append(options, w.oneOf("FROMMEMBER "+w.member(), fmt.Sprint("FROMLONLAT ", lon, lat)),
			w.oneOf("BYRADIUS "+w.lengths(r, 1), "BYBOX "+w.lengths(r, 2)))
	}
	w.Shuffle(len(options), func(i, j int) { options[i], options[j] = options[j], options[i] })
	return head + " " + strings.Join(options, " ")
}

func (w *twins) command(r region) string {
	switch w.IntN(12) {
	case 0, 1, 2:
		return "GEOADD " + r.key + w.oneOf("", "", " NX", " xx", " CH", " CH XX", " NX CH") +
			w.several(func() string { return w.cellCenter(r) + " " + w.member() })
	case 3:
		return w.oneOf("ZCARD "+r.key, "ZREM "+r.key+w.several(w.member))
	case 4:
		return w.oneOf("GEOPOS ", "GEOHASH ") + r.key + w.several(w.member)
	case 5:
		return fmt.Sprintf("GEODIST %s %s %s %s", r.key, w.member(), w.member(), w.oneOf("", "m", "km", "FT", "mi"))
	}
	return w.search(r)
}

func TestGeoCommandsAnswerAsRedisDoes(t *testing.T) {
	t.Parallel()
	withTwins(t, func(w *twins) {
		for _, r := range regions {
			values := 0
			for range 400 {
				values += len(w.same("%s", w.command(r)))
			}
			if values < 1500 {
				w.t.Errorf("the replies in %s had only %d values", r.key, values)
			}
			w.same("MULTI")
			for range 20 {
				w.same("%s", w.search(r))
			}
			w.same("GEOADD %s 181 0 m1", r.key)
			w.same("EXEC")
			w.same(`EVAL "return redis.call('GEOPOS', KEYS[1], 'm1', 'm2', 'none')" 1 %s`, r.key)
		}
	})
}

func TestGeoHashesAndScoresMatchRedisAtAnyPosition(t *testing.T) {
	t.Parallel()
	withTwins(t, func(w *twins) {
		check := func(lon, lat float64) {
			w.same("GEOADD k %v %v m", lon, lat)
			w.same("GEOHASH k m")
			got, want := w.ours.do("GEORADIUSBYMEMBER k m 0 m WITHHASH")[3], w.redis.do("ZSCORE k m")[0]
			if !sameValue(","+got[1:], ","+want[1:]) {
				w.t.Fatalf("the score of %v %v is %s, and in Redis %s", lon, lat, got, want)
			}
		}
		for _, lon := range []float64{-180, 0, 180} {
			for _, lat := range []float64{-85.05112878, 0, 85.05112878} {
				check(lon, lat)
			}
		}
		for range 300 {
			check(360*w.Float64()-180, 170*w.Float64()-85)
		}
	})
}

// Each command here is valid. Every way to drop, replace or cut off one word must get what it gets from Redis.
func TestGeoCommandsRefuseAsRedisDoes(t *testing.T) {
	t.Parallel()
	withTwins(t, func(w *twins) {
		w.same("GEOADD k %s a", w.cellCenter(regions[1]))
		for _, line := range []string{
			"GEOADD other NX CH 1 2 a 3 4 b", "GEODIST k a a km", "GEOPOS k a", "GEOHASH k a", "ZCARD k", "ZREM other a",
			"GEORADIUS k 1 2 300 km COUNT 2 ANY WITHDIST", "GEORADIUSBYMEMBER_RO k a 3 km DESC WITHHASH",
			"geosearch k FROMLONLAT 1 2 BYBOX 900 900 km COUNT 1 ASC", "GEOSEARCH k ASC WITHCOORD FROMMEMBER a BYRADIUS 3 mi DESC",
		} {
			words := strings.Fields(line)
			for i := 2; i < len(words); i++ {
				w.same("%s", strings.Join(words[:i], " "))
				for _, other := range []string{"", "x", "-1", "0", "86", "181", "1.5", "nan", "1e999", "XX", "ANY", "FROMMEMBER a", "BYRADIUS 1 m", "COUNT"} {
					changed := strings.Join(slices.Concat(words[:i], []string{other}, words[i+1:]), " ")
					// Of a missing member and a bad argument, Redis reports whichever comes first.
					if got, want := w.ours.do(changed), w.redis.do(changed); !strings.Contains(want[0], "could not decode") {
						w.compare(changed, got, want)
					}
				}
			}
		}
		w.same("GEOSEARCH k FROMMEMBER none BYRADIUS 1 m")
		w.same("GEOSEARCH none FROMMEMBER none BYRADIUS 1 m")
		w.same("GEOSEARCH k FROMLONLAT 170 80 BYRADIUS inf m")
	})
}
