package migrate

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/redcon"
)

// membersPerPage keeps each of Redis's commands to a millisecond or two.
const membersPerPage = 2000

// Redis copies GEO sets from a database of a Redis into collections of the same names. It writes
// nothing unless every key is a sorted set there, and has no object or fence in latlng.
func Redis(source Server, database int, keys []string, destination Server, observer Observer) (Result, error) {
	latlng, err := destination.dial()
	if err != nil {
		return Result{}, err
	}
	defer latlng.close()
	redis, err := source.dial()
	if err != nil {
		return Result{}, &SourceError{err}
	}
	defer redis.close()
	greeting := []string{"PING"}
	if database != 0 {
		greeting = []string{"SELECT", decimal(database)}
	}
	if _, err := redis.do(greeting...); err != nil {
		return Result{}, &SourceError{err}
	}
	c := setCopier{redis: redis, latlng: latlng, observer: observer}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	if err := c.check(keys, database); err != nil {
		return Result{}, err
	}
	for _, key := range keys {
		if err := c.copy(key); err != nil {
			return Result{}, fmt.Errorf("copy %q: %w. The copy is incomplete: DROP what it made, and start again", key, err)
		}
	}
	return c.result, nil
}

type setCopier struct {
	redis, latlng *client
	observer      Observer
	result        Result
}

func (c *setCopier) check(keys []string, database int) error {
	fences, err := listFences(c.latlng)
	if err != nil {
		return err
	}
	for _, key := range keys {
		switch kind, err := c.redis.do("TYPE", key); {
		case err != nil:
			return err
		case kind.String() == "none":
			return fmt.Errorf("database %d of Redis has no key %q", database, key)
		case kind.String() != "zset":
			return fmt.Errorf("%q is a %s in Redis, not a GEO set", key, kind)
		}
		if count, err := c.latlng.do("SCAN", key, "COUNT"); err != nil {
			return err
		} else if count.Int() > 0 {
			return fmt.Errorf("latlng already has objects in %q: DROP it first", key)
		}
		if i := slices.IndexFunc(fences, func(f fence) bool { return f.key == key }); i >= 0 {
			return fmt.Errorf("%v watches %q, so the copy would raise events: define it afterwards", &fences[i], key)
		}
	}
	return nil
}

func (c *setCopier) copy(key string) error {
	left, err := c.redis.do("PTTL", key)
	if err != nil {
		return err
	}
	set := geoSet{key: key, refused: map[string]bool{}}
	if left.Int() >= 0 {
		set.deadline = time.Now().Add(time.Duration(min(left.Int(), math.MaxInt64/int64(time.Millisecond))) * time.Millisecond)
	}
	for cursor, read := "0", 0; ; {
		page, err := c.redis.do("ZSCAN", key, cursor, "COUNT", decimal(membersPerPage))
		if err != nil {
			return err
		}
		pairs := texts(element(page, 1))
		if err := c.copyMembers(&set, pairs); err != nil {
			return err
		}
		read += len(pairs) / 2
		c.observer.Progress(fmt.Sprintf("%s members of %q copied", humanize.Comma(int64(read)), key))
		if cursor = element(page, 0).String(); cursor == "0" {
			return c.compareCounts(&set)
		}
	}
}

// A geoSet is a key that is being copied.
type geoSet struct {
	key      string
	deadline time.Time       // zero for none. In Redis the key has it, and in latlng each object
	refused  map[string]bool // ZSCAN may return a member twice
}

// copyMembers takes members and their scores in turn.
func (c *setCopier) copyMembers(set *geoSet, pairs []string) error {
	var members []string
	for i := 0; i+1 < len(pairs); i += 2 {
		if isGeohash(pairs[i+1]) {
			members = append(members, pairs[i])
		} else {
			c.refuse(set, pairs[i], fmt.Sprintf("its score, %s, is not a position", pairs[i+1]))
		}
	}
	if len(members) == 0 {
		return nil
	}
	positions, err := c.redis.do(append([]string{"GEOPOS", set.key}, members...)...)
	if err != nil {
		return err
	}
	var expiry []string
	if !set.deadline.IsZero() {
		expiry = []string{"EX", strconv.FormatFloat(max(0, time.Until(set.deadline).Seconds()), 'f', 3, 64)}
	}
	var writes batch
	for i, position := range elements(positions) {
		if lonLat := texts(position); len(lonLat) == 2 && i < len(members) { // else it was removed just now
			writes.add(append([]string{"SET", set.key, members[i], "POINT", lonLat[1], lonLat[0]}, expiry...)...)
		}
	}
	var failure error
	err = c.latlng.each(&writes, func(i int, reply redcon.RESP) {
		switch refusal := refusalOf(reply); {
		case refusal == nil:
		case stopsAll(refusal):
			failure = fmt.Errorf("latlng refused a write: %w", refusal)
		default:
			c.refuse(set, writes.command(i)[2], refusal.Error())
		}
	})
	if err != nil {
		return err
	}
	return failure
}

// isGeohash reports whether GEOADD could have made a score. It interleaves two 26-bit numbers, and
// a coordinate at the very edge of its range carries into a 27th.
func isGeohash(score string) bool {
	n, err := strconv.ParseFloat(score, 64)
	return err == nil && n >= 0 && n < 1<<54 && n == math.Trunc(n)
}

func (c *setCopier) refuse(set *geoSet, member, reason string) {
	if !set.refused[member] {
		set.refused[member] = true
		c.result.Problems = append(c.result.Problems, fmt.Sprintf("member %q of %q: %s", member, set.key, reason))
	}
}

func (c *setCopier) compareCounts(set *geoSet) error {
	theirs, err := c.redis.do("ZCARD", set.key)
	if err != nil {
		return err
	}
	ours, err := c.latlng.do("SCAN", set.key, "COUNT")
	if err != nil {
		return err
	}
	if theirs.Int() != ours.Int()+int64(len(set.refused)) {
		c.result.Problems = append(c.result.Problems,
			fmt.Sprintf("the latest writes to %q: it changed during the copy, and has %d members in Redis and %d in latlng", set.key, theirs.Int(), ours.Int()))
	}
	if c.result.Objects += int(ours.Int()); ours.Int() > 0 {
		c.result.Collections++
	}
	return nil
}
