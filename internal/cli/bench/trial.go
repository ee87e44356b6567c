package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"latlng/webhook"
)

// A trial is one run of one workload on one server.
//
// No command is abandoned in flight: cancellation is noticed between pipelines. Otherwise
// a late write could bring a collection back after it had been dropped.
type trial struct {
	Options
	ctx    context.Context
	server *Server
	conn   redis.Conn // for one goroutine at a time
	local  net.Addr   // this end of conn
	prefix string     // of the name of every collection, hook and channel

	keys, senders []string // to be removed; a sender is a hook or a subscription
	receivers     []*receiver
}

func runTrial(ctx context.Context, server *Server, o Options, run func(*trial) (outcome, error)) (outcome, error) {
	conn, err := server.dial(ctx)
	if err != nil {
		return outcome{}, err
	}
	defer conn.Close()
	t := &trial{
		Options: o, ctx: ctx, server: server, conn: commander(conn), local: conn.LocalAddr(),
		prefix: "bench-" + strings.ToLower(rand.Text()[:10]) + ":",
	}
	found, err := run(t)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if failure := t.cleanUp(); failure != nil {
		err = errors.Join(err, fmt.Errorf("could not remove what is named %s*: %w", t.prefix, failure))
	}
	return found, err
}

// collection names a collection that the trial will remove.
func (t *trial) collection(name string) string {
	t.keys = append(t.keys, t.prefix+name)
	return t.prefix + name
}

// sender names a hook or a subscription that the trial will remove, with its jobs.
func (t *trial) sender(name string) string {
	t.senders = append(t.senders, t.prefix+name)
	return t.prefix + name
}

// cleanUp has its own connection, since the trial's may be why it ended.
func (t *trial) cleanUp() error {
	for _, r := range t.receivers {
		defer r.close()
	}
	conn, err := t.server.dial(context.WithoutCancel(t.ctx))
	if err != nil {
		return err
	}
	defer conn.Close()
	c := commander(conn)
	do := func(command string, args ...any) {
		_, failure := c.Do(command, args...)
		err = errors.Join(err, failure)
	}
	do("PDELCHAN", t.prefix+"*")
	do("PDELHOOK", t.prefix+"*")
	if t.server.Product == productLatlng {
		for _, name := range t.senders {
			do("DELSUB", name)
			err = errors.Join(err, purge(c, name))
		}
	}
	for _, key := range t.keys {
		do("DROP", key)
	}
	return err
}

// purge removes a deleted hook's jobs. The server knows such a hook only while it has some.
func purge(c redis.Conn, name string) error {
	_, err := c.Do("PURGE", name)
	if err != nil && strings.HasSuffix(err.Error(), webhook.ErrNoHook.Error()) {
		return nil
	}
	return err
}

// size scales an amount of data.
func (t *trial) size(n int) int { return max(1, int(float64(n)*t.Scale)) }

// repeats scales a number of operations, which larger data does not call for more of.
func (t *trial) repeats(n int) int { return min(n, t.size(n)) }

func (t *trial) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
}

// poll asks until the answer is yes.
func (t *trial) poll(done func() (bool, error)) error {
	for {
		if err := t.sleep(20 * time.Millisecond); err != nil {
			return err
		}
		if yes, err := done(); yes || err != nil {
			return err
		}
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func p99(delays []time.Duration) float64 {
	slices.Sort(delays)
	return milliseconds(delays[len(delays)*99/100])
}
