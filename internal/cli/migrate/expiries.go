package migrate

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/tidwall/redcon"
)

// An expiryCopier gives latlng's objects the time that Tile38's have left. The writers are waiting, so
// latlng stores one batch while Tile38 is asked for the next.
type expiryCopier struct {
	latlng *client
	// again is set once a comparison has ended. Until then, no object in latlng has an expiry to remove.
	again bool

	storing  sync.WaitGroup // has the connection, and the fields below
	problems []string
	err      error
}

// copy leaves latlng's connection busy until wait or finish.
func (c *expiryCopier) copy(tile38 *client, names []name) error {
	var reads, writes batch
	for _, n := range names {
		reads.add("TTL", n.key, n.id)
	}
	var failure error
	err := tile38.each(&reads, func(i int, reply redcon.RESP) {
		switch n, ttl := names[i], reply.Int(); {
		case reply.Type != redcon.Integer:
			failure = fmt.Errorf("read the expiry of %v from Tile38: %w", n, Refusal(reply.Data))
		case ttl >= 0:
			writes.add("EXPIRE", n.key, n.id, secondsLeft(ttl))
		case ttl != -1:
			writes.add("DEL", n.key, n.id)
		case c.again:
			writes.add("PERSIST", n.key, n.id)
		}
	})
	if err = cmp.Or(c.wait(), err, failure); err == nil {
		c.storing.Go(func() { c.store(&writes) })
	}
	return err
}

func (c *expiryCopier) store(writes *batch) {
	err := c.latlng.each(writes, func(i int, reply redcon.RESP) {
		switch refusal := refusalOf(reply); {
		case refusal == nil:
		case stopsAll(refusal):
			c.err = cmp.Or(c.err, fmt.Errorf("latlng refused a write: %w", refusal))
		default:
			words := writes.command(i)
			c.problems = append(c.problems, fmt.Sprintf("the expiry of %v: %v", name{words[1], words[2]}, refusal))
		}
	})
	c.err = cmp.Or(c.err, err)
}

func (c *expiryCopier) wait() error {
	c.storing.Wait()
	return c.err
}

// finish ends a comparison, and names the expiries that latlng refused in it.
func (c *expiryCopier) finish() (problems []string, err error) {
	err = c.wait()
	problems, c.problems, c.again = c.problems, nil, true
	return problems, err
}
