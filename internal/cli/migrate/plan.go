package migrate

import (
	"bytes"
	"slices"

	"github.com/tidwall/redcon"
)

const (
	// smallServer is the number of objects that can all be compared in a pause of about a second.
	smallServer = 100_000
	// sampleSize objects are compared at each end of a collection that is not compared in full.
	sampleSize = 16
)

// A plan says how closely each collection is looked at.
//
// Tile38 takes about as long to list its objects as to restart, and writers wait meanwhile. So on
// a large server, a collection that the log describes completely is only counted and sampled.
type plan struct {
	compare []string // object by object
	timed   []string // of the rest, those whose objects need their expiries
	sampled int      // all of the rest
	unnamed bool     // there is a collection with an empty name, which SCAN refuses
}

func makePlan(tile38 *client, log *replayer, compareAll bool) (p plan, err error) {
	stats, err := tile38.do("SERVER")
	if err != nil {
		return p, err
	}
	compareAll = compareAll || stats.MapGet("num_objects").Int() <= smallServer
	var keys, candidates []string
	for _, server := range []*client{tile38, log.latlng} {
		reply, err := server.do("KEYS", "*")
		if err != nil {
			return p, err
		}
		keys = append(keys, texts(reply)...)
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		switch {
		case key == "":
			p.unnamed = true
		case compareAll || log.doubtful[key]:
			p.compare = append(p.compare, key)
		default:
			candidates = append(candidates, key)
		}
	}
	for keys := range slices.Chunk(candidates, firstPages) {
		if err := p.sample(tile38, log, keys); err != nil {
			return p, err
		}
	}
	slices.Sort(p.compare)
	return p, nil
}

// sample puts each collection in the plan: to be compared in full, unless its count and its ends agree.
func (p *plan) sample(tile38 *client, log *replayer, keys []string) error {
	var b batch
	for _, key := range keys {
		b.add("SCAN", key, "COUNT")
		b.add("SCAN", key, "LIMIT", decimal(sampleSize), "ASC")
		b.add("SCAN", key, "LIMIT", decimal(sampleSize), "DESC")
	}
	theirs, err := tile38.all(&b)
	if err != nil {
		return err
	}
	ours, err := log.latlng.all(&b)
	if err != nil {
		return err
	}
	samePage := func(a, b redcon.RESP) bool { return a.Count == 2 && bytes.Equal(element(a, 1).Raw, element(b, 1).Raw) }
	for i, key := range keys {
		t, o := theirs[3*i:3*i+3], ours[3*i:3*i+3]
		// What has expired since the drain is still in latlng, and goes when its expiry is asked for.
		surplus := o[0].Int() - t[0].Int()
		if surplus < 0 || surplus > 0 && !log.expiring[key] || !slices.EqualFunc(t[1:], o[1:], samePage) {
			p.compare = append(p.compare, key)
			continue
		}
		if p.sampled++; log.expiring[key] {
			p.timed = append(p.timed, key)
		}
	}
	return nil
}
