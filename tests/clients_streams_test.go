package tests

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// checkConsumerLoop runs the usual loop of a consumer named me: create the group, finish its own entries,
// read new ones, and claim what is left. The loop returns the ids of the events' objects, one on each line.
func checkConsumerLoop(t *testing.T, loop func(addr string) string) {
	t.Helper()
	server := harness.Start(t, patientAttempts...)
	c := server.Dial()
	pullHook(c, "stream://jobs")
	for _, consumer := range []string{"dead", "me"} {
		c.Do(cross("held-by-"+consumer, 0)...)
		pullOne(t, c, consumer, "id", "held-by-"+consumer)
	}
	sendMany(c, 3, func(i int) []any { return cross("new", i) })
	if got, want := loop(server.Addr), "held-by-me\nnew\nnew\nnew\nheld-by-dead\n"; got != want {
		t.Errorf("the loop handled %q, want %q", got, want)
	}
	awaitQueue(t, server, "[0,0,0]")
}

func TestConsumerLoopInScripts(t *testing.T) {
	t.Parallel()
	for script, interpreter := range map[string]func(*testing.T) string{"python/consumer.py": pythonWithRedis, "node/consumer.js": nodeWithClients} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat("clients/" + script); err != nil { // go test's cached result then depends on the script
				t.Fatal(err)
			}
			name := interpreter(t)
			checkConsumerLoop(t, func(addr string) string {
				host, port, _ := net.SplitHostPort(addr)
				return output(t, program(t, name, "clients/"+script, host, port), "")
			})
		})
	}
}

func TestConsumerLoopInGoRedis(t *testing.T) {
	t.Parallel()
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			t.Parallel()
			checkConsumerLoop(t, func(addr string) string {
				client := goredis.NewClient(&goredis.Options{Addr: addr, Protocol: protocol})
				defer client.Close()
				return consumeWithGoRedis(t, client)
			})
		})
	}
}

func consumeWithGoRedis(t *testing.T, client *goredis.Client) string {
	ctx := t.Context()
	if err := client.XGroupCreateMkStream(ctx, "jobs", "g", "0").Err(); err != nil && !strings.HasPrefix(err.Error(), "BUSYGROUP") {
		t.Fatal(err)
	}
	var handled strings.Builder
	handle := func(entries []goredis.XMessage) {
		for _, e := range entries {
			fmt.Fprintln(&handled, gjson.Get(e.Values["event"].(string), "id"))
			expect(t, "1")(client.XAck(ctx, "jobs", "g", e.ID).Result())
		}
	}
	for _, from := range []string{"0", ">"} {
		for {
			streams, err := client.XReadGroup(ctx, &goredis.XReadGroupArgs{
				Group: "g", Consumer: "me", Streams: []string{"jobs", from}, Count: 10, Block: 10 * time.Millisecond,
			}).Result()
			if errors.Is(err, goredis.Nil) || err == nil && len(streams[0].Messages) == 0 {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			handle(streams[0].Messages)
		}
	}

	pending := client.XPending(ctx, "jobs", "g")
	expect(t, "map[dead:1]")(pending.Val().Consumers, pending.Err())
	for _, listing := range []goredis.Cmder{
		client.XPendingExt(ctx, &goredis.XPendingExtArgs{Stream: "jobs", Group: "g", Start: "-", End: "+", Count: 10}),
		client.XInfoConsumers(ctx, "jobs", "g"), client.XInfoGroups(ctx, "jobs"), client.XInfoStream(ctx, "jobs"),
	} {
		if err := listing.Err(); err != nil {
			t.Errorf("%s: %v", listing.FullName(), err)
		}
	}
	claimed, cursor, err := client.XAutoClaim(ctx, &goredis.XAutoClaimArgs{Stream: "jobs", Group: "g", Consumer: "me", Start: "0-0"}).Result()
	expect(t, "0-0")(cursor, err)
	handle(claimed)
	expect(t, "0")(client.XLen(ctx, "jobs").Result())
	return handled.String()
}
