package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	reportEvery    = 10 * time.Second
	reportsAnHour  = int(time.Hour / reportEvery)
	reportsInTrack = 10_000
)

// traffic is a city whose vehicles report in turn, by clocks of their own. Each time, a vehicle has changed its speed
// and its heading, and its clock and its receiver are a little off. Those are what a history cannot compress.
type traffic struct {
	*city
	start    time.Time
	reports  int
	speeds   []float64 // in metres a second
	headings []float64
}

func (t *trial) traffic(name, retention string, vehicles int) (*traffic, error) {
	c := newCity(t.collection(name), t.Seed, vehicles)
	tr := &traffic{city: c, start: time.Now().Add(-7 * 24 * time.Hour), speeds: make([]float64, vehicles), headings: make([]float64, vehicles)}
	for i := range vehicles {
		tr.headings[i] = 2 * math.Pi * c.random.Float64()
	}
	_, err := t.conn.Do("HISTORY", c.key, retention)
	return tr, err
}

// millis returns the time of a round of reports.
func (tr *traffic) millis(round int) int64 {
	return tr.start.Add(time.Duration(round) * reportEvery).UnixMilli()
}

// next moves the vehicle whose turn it is, and returns its report.
func (tr *traffic) next() (vehicle int, words []string) {
	vehicle, round := tr.reports%len(tr.vehicles), tr.reports/len(tr.vehicles)
	tr.reports++
	speed, heading, p := &tr.speeds[vehicle], &tr.headings[vehicle], &tr.vehicles[vehicle]
	*speed, *heading = min(max(*speed+4*tr.random.NormFloat64(), 0), 25), *heading+tr.random.NormFloat64()/2
	sin, cos := math.Sincos(*heading)
	step := *speed * reportEvery.Seconds() * degreesPerMeter
	if to := (position{p.lat + step*cos, p.lon + step*sin}); math.Abs(to.lat-33.5) < 0.6 && math.Abs(to.lon+112.5) < 0.6 {
		*p = to
	} else {
		*heading += math.Pi
	}
	seen, at := tr.near(*p, 3), tr.millis(round)+tr.random.Int64N(500)
	return vehicle, []string{"SET", tr.key, vehicleID(vehicle), "AT", strconv.FormatInt(at, 10), "POINT", degrees(seen.lat), degrees(seen.lon)}
}

func (tr *traffic) report(s *script, _ int) {
	vehicle, words := tr.next()
	s.add(vehicle, words...)
}

func (tr *traffic) script(reports int) *script {
	s := newScript(16, 64)
	for i := range reports {
		tr.report(s, i)
	}
	return s
}

func historyWrites(t *trial) (found outcome, err error) {
	const rounds = 8 // a track packs its fixes once in as many
	for _, retention := range []string{"30d", "OFF"} {
		vehicles := t.size(200_000)
		tr, err := t.traffic("fleet"+retention, retention, vehicles)
		if err == nil {
			err = t.stream(rounds*vehicles, tr.report)
		}
		if err != nil {
			return found, err
		}
		rate, err := t.rate(tr.script(rounds * vehicles))
		if _, dropErr := t.conn.Do("DROP", tr.key); cmp.Or(err, dropErr) != nil {
			return found, cmp.Or(err, dropErr)
		}
		found.figures = append(found.figures, rate.figures...)
	}
	return found, nil
}

func history(t *trial) (found outcome, err error) {
	tr, err := t.traffic("fleet", "30d", t.size(10_000))
	for _, measure := range []func(*traffic) ([]float64, error){t.fixMemory, t.trackAndNearby, t.replayAndReadAll, t.compactHistory} {
		if err != nil {
			break
		}
		var figures []float64
		figures, err = measure(tr)
		found.figures = append(found.figures, figures...)
	}
	return found, err
}

// fixMemory loads the fixes, and counts garbage as the memory workload does.
func (t *trial) fixMemory(tr *traffic) ([]float64, error) {
	_, gcErr := t.conn.Do("GC")
	before, err := t.heldBytes()
	fixes := reportsInTrack * len(tr.vehicles)
	if err = cmp.Or(gcErr, err); err == nil {
		err = t.stream(fixes, tr.report)
	}
	if err != nil {
		return nil, err
	}
	after, err := t.heldBytes()
	kept, keptErr := redis.IntMap(t.conn.Do("HISTORY", tr.key))
	if err = cmp.Or(err, keptErr); err == nil && kept["fixes"] != fixes {
		err = fmt.Errorf("the history has %d fixes of %d", kept["fixes"], fixes)
	}
	return []float64{(after - before) / float64(fixes)}, err
}

func (t *trial) trackAndNearby(tr *traffic) ([]float64, error) {
	tracks, searches := newScript(16, 4), newScript(16, 4)
	for i := range t.repeats(20_000) {
		first, p := tr.random.IntN(reportsInTrack-reportsAnHour), tr.somewhere()
		tracks.add(i, "TRACK", tr.key, vehicleID(tr.random.IntN(len(tr.vehicles))),
			"FROM", strconv.FormatInt(tr.millis(first), 10), "TO", strconv.FormatInt(tr.millis(first+reportsAnHour)-1, 10))
		searches.add(i, "NEARBY", tr.key, "LIMIT", strconv.Itoa(reportsAnHour), "POINTS", "POINT", degrees(p.lat), degrees(p.lon))
	}
	track, trackErr := t.rate(tracks)
	nearby, nearbyErr := t.rate(searches)
	return []float64{track.figures[0], nearby.figures[0]}, cmp.Or(trackErr, nearbyErr)
}

// replayAndReadAll times every page of one site's visits, as the mean of several sites, and then a TRACK of every vehicle.
// Both use one connection.
func (t *trial) replayAndReadAll(tr *traffic) ([]float64, error) {
	const sites = 20
	start := time.Now()
	for range sites {
		for site, cursor, first := tr.zone(), "0", true; first || cursor != "0"; first = false {
			page, err := redis.Values(t.conn.Do("REPLAY", "CURSOR", cursor, "LIMIT", 1000, "INTERSECTS", tr.key, "OBJECT", site))
			if err == nil {
				_, err = redis.Scan(page, &cursor)
			}
			if err = cmp.Or(err, t.ctx.Err()); err != nil {
				return nil, err
			}
		}
	}
	replay, all := time.Since(start)/sites, newScript(1, 4)
	for vehicle := range tr.vehicles {
		all.add(0, "TRACK", tr.key, vehicleID(vehicle), "LIMIT", strconv.Itoa(reportsInTrack))
	}
	start = time.Now()
	_, err := t.play(all)
	return []float64{milliseconds(replay), milliseconds(time.Since(start))}, err
}

// compactHistory has one client report without pause, 64 deep: during an AOFSHRINK, and for as long again without one.
func (t *trial) compactHistory(tr *traffic) ([]float64, error) {
	const depth = 64
	conn, err := t.server.dial(t.ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	writer := commander(conn)
	during := func(work func() error) (took, worst time.Duration, rate float64, err error) {
		began, reports := time.Now(), tr.reports
		err = repeatDuring(func() (err error) {
			for range depth {
				_, words := tr.next()
				err = cmp.Or(err, writer.Send(words[0], redis.Args{}.AddFlat(words[1:])...))
			}
			start := time.Now()
			_, pingErr := writer.Do("PING") // which returns the first error of the pipeline
			worst = max(worst, time.Since(start))
			return cmp.Or(err, pingErr)
		}, work)
		took = time.Since(began)
		return took, worst, float64(tr.reports-reports) / took.Seconds(), err
	}
	shrink, _ := compaction(t, nil)
	if err := shrink(); err != nil { // so that the timed one does not wait for another, or have the load's log to read
		return nil, err
	}
	took, worst, compacting, err := during(shrink)
	_, _, idle, idleErr := during(func() error { return t.sleep(took) })
	return []float64{milliseconds(took), milliseconds(worst), compacting, idle}, errors.Join(err, idleErr)
}
