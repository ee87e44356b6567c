package migrate

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"strconv"
	"sync"
	"testing"

	"github.com/tidwall/redcon"

	"latlng/tests/harness"
)

func startRedis(t *testing.T, args ...string) *process {
	if _, err := exec.LookPath("redis-server"); err != nil {
		harness.Missing(t, "redis-server", "install the package redis-server")
	}
	addr := harness.QuietAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	p := &process{t: t, address: addr, command: append([]string{"redis-server", "--bind", host, "--port", port, "--dir", t.TempDir(), "--save", ""}, args...)}
	p.start()
	return p
}

func TestRealRedisSetsAreCopiedExactly(t *testing.T) {
	t.Parallel()
	from, to := startRedis(t, "--requirepass", "hunter2"), harness.Start(t)
	r, c := from.dial(), to.Dial()
	r.Do("AUTH", "hunter2")
	r.Do("ACL", "SETUSER", "reader", "on", ">swordfish", "~*", "+@read", "+@connection")
	r.Do("SELECT", 2)
	add, random := list{"GEOADD", "drivers", 180, 85.05112878, "edge", -180, -85.05112878, "a b\r\n\xff"}, rand.New(rand.NewPCG(1, 2))
	for i := range 5000 {
		add = append(add, random.Float64()*360-180, random.Float64()*170-85, i)
	}
	r.Do(add...)
	r.Do("GEOADD", "shops", 13.361389, 38.115556, "Palermo")
	r.Do("EXPIRE", "shops", 5000)

	migrate := func(flags ...string) *harness.Tool {
		tool := to.Tool(append([]string{"migrate", "redis", from.addr(), "drivers", "shops", "shops"}, flags...)...)
		t.Cleanup(func() { wantWithout(t, tool, "hunter", "swordfish") })
		return tool
	}
	migrate().Fails("LATLNGCLI_SOURCE_PASSWORD")
	migrate("--source-password", "hunter3").Fails("WRONGPASS")
	migrate("--source-password", "hunter2").Fails(`database 0 of Redis has no key "drivers"`)
	migrate("--source-user", "reader", "--source-password", "swordfish", "--source-db", "2").Succeeds("copied 5003 objects in 2 collections\n")

	number := func(text any) float64 {
		n, _ := strconv.ParseFloat(text.(string), 64)
		return n
	}
	ask, items := list{"GEOPOS", "drivers"}, c.Do("SCAN", "drivers", "LIMIT", 10000, "POINTS").(list)[1].(list)
	for _, item := range items {
		ask = append(ask, item.(list)[0])
	}
	for i, position := range r.Do(ask...).(list) {
		if want, got := position.(list), items[i].(list)[1].(list); number(want[0]) != number(got[1]) || number(want[1]) != number(got[0]) {
			t.Fatalf("%v, where Redis has %v", items[i], want)
		}
	}
	c.Want(-1, "TTL", "drivers", "edge")
	if ttl := c.Do("TTL", "shops", "Palermo").(int); ttl < 4800 || ttl > 5000 {
		t.Errorf("the TTL is %d", ttl)
	}
}

// scriptRedis serves fixed replies, by the first two words of the command.
func scriptRedis(t *testing.T, replies map[string]any) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			reader := redcon.NewReader(conn)
			for command, err := reader.ReadCommand(); err == nil; command, err = reader.ReadCommand() {
				_, _ = conn.Write(appendReply(nil, replies[fmt.Sprintf("%s", command.Args[:min(2, len(command.Args))])])) // the next read fails too
			}
			conn.Close()
		}
	})
	return listener.Addr().String()
}

func TestRedisFaultsAreNamed(t *testing.T) {
	t.Parallel()
	to := harness.Start(t)
	from := scriptRedis(t, map[string]any{
		"[TYPE text]": "string", "[TYPE missing]": "none", "[TYPE used]": "zset", "[TYPE watched]": "zset",
		"[TYPE mixed]": "zset", "[PTTL mixed]": int64(-1), "[ZCARD mixed]": int64(3),
		"[ZSCAN mixed]":  list{"0", words("Palermo 3479099956230698 rating 4.5 rating 4.5")},
		"[GEOPOS mixed]": list{words("13.5 38.25")},
	})
	c := to.Dial()
	c.Do("SET", "used", "a", "POINT", 1, 1)
	c.Do("SETCHAN", "c", "NEARBY", "watched", "FENCE", "POINT", 1, 1, 100)
	for key, want := range map[string]string{"text": "is a string", "missing": "has no key", "used": "already has objects", "watched": "would raise events"} {
		to.Tool("migrate", "redis", from, "mixed", key).Fails(want)
		c.Want(list{"used"}, "KEYS", "*")
	}
	to.Tool("migrate", "redis", from, "mixed").Fails(`member "rating" of "mixed": its score, 4.5,`, "changed during the copy", "could not carry over 2 items")
	c.Want(list{0, list{list{"Palermo", words("38.25 13.5")}}}, "SCAN", "mixed", "POINTS")
}
