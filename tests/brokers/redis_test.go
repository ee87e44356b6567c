package brokers

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"latlng/internal/destination"
	"latlng/tests/harness"
)

type redisServer struct{ process }

func newRedis(tb testing.TB, g *gate) redisServer {
	return redisServer{process{addr: g.target, dir: tb.TempDir(), args: []string{
		findProgram(tb, "apt-get install redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", portOf(g.target),
		"--appendonly", "yes", "--appendfsync", "always", // otherwise a slow sync makes Redis reply before it writes
		"--save", "", "--requirepass", password, "--user", "me", "on", ">" + password, "~*", "&*", "+@all",
	}}}
}

func (s *redisServer) connect(tb testing.TB) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: s.addr, Password: password, DB: 3, ReadTimeout: harness.Patience})
	tb.Cleanup(func() { client.Close() })
	harness.Eventually(tb, "Redis to load", func() bool { return client.DBSize(tb.Context()).Err() == nil })
	return client
}

// marker ends what a subscriber reads. It is published last, so all that was confirmed precedes it.
const marker = "the end"

type redisChannels struct{ redisServer }

func newRedisChannels(tb testing.TB, g *gate) service { return &redisChannels{newRedis(tb, g)} }

func (s *redisChannels) open(tb testing.TB, topic string) func() []delivery {
	client := s.connect(tb)
	subscription := client.Subscribe(tb.Context(), topic)
	must(subscription.Receive(tb.Context()))(tb)
	return func() (all []delivery) {
		defer subscription.Close()
		check(tb, client.Publish(tb.Context(), topic, marker).Err())
		for {
			m := must(subscription.ReceiveMessage(tb.Context()))(tb)
			if m.Payload == marker {
				return all
			}
			all = append(all, delivery{body: m.Payload})
		}
	}
}

func (s *redisChannels) testOwn(t *testing.T, r *rig) {
	// A password alone, and a channel that has no name and no subscriber.
	dial(t, "redis://:"+password+"@"+r.gate.addr).confirm(message("van", 0))
	dial(t, "redis://"+r.gate.addr+"/c").fail(message("van", 0), destination.Unavailable, "NOAUTH")
}

type redisStreams struct{ redisServer }

func newRedisStreams(tb testing.TB, g *gate) service { return &redisStreams{newRedis(tb, g)} }

func (s *redisStreams) open(tb testing.TB, topic string) func() []delivery {
	s.connect(tb)
	return func() (all []delivery) {
		for _, entry := range must(s.connect(tb).XRange(tb.Context(), topic, "-", "+").Result())(tb) {
			all = append(all, delivery{body: entry.Values["event"].(string)})
		}
		return all
	}
}

func (s *redisStreams) testOwn(t *testing.T, r *rig) {
	client, ctx := s.connect(t), t.Context()
	capped := dial(t, r.urlOf("capped")+"&maxlen=10")
	for n := range 300 {
		capped.confirm(message("van", n))
	}
	if n := client.XLen(ctx, "capped").Val(); n < 10 || n > 110 { // Redis trims whole nodes, of up to 100
		t.Errorf("maxlen=10 left %d entries", n)
	}

	check(t, client.Set(ctx, "text", "", 0).Err())
	dial(t, r.urlOf("text")).fail(message("van", 0), destination.Unavailable, "WRONGTYPE")
	dial(t, strings.Replace(r.urlOf("any"), "db=3", "db=99", 1)).fail(message("van", 0), destination.Unreachable, "SELECT was refused")

	check(t, client.Do(ctx, "ACL", "SETUSER", "least", "on", ">"+password, "~*", "+select", "+xadd").Err())
	least := dial(t, strings.Replace(r.urlOf("least"), "//me:", "//least:", 1))
	least.fail(message("van", 0), destination.Unreachable, "MULTI was refused")
	check(t, client.Do(ctx, "ACL", "SETUSER", "least", "+multi", "+exec").Err())
	least.confirm(message("van", 0))
	if n := client.XLen(ctx, "least").Val(); n != 1 {
		t.Errorf("a user who was refused MULTI at first added %d entries", n)
	}

	check(t, client.ConfigSet(ctx, "maxmemory", "1").Err())
	capped.fail(message("van", 0), destination.Unavailable, "OOM")
	check(t, client.ConfigSet(ctx, "maxmemory", "0").Err())
	capped.confirm(message("van", 0))
}
