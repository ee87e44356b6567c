package tests

import (
	"fmt"
	"strings"
	"testing"

	redigo "github.com/gomodule/redigo/redis"
	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// Every client has its default options, and does the same things: connect,
// pipeline, run a transaction, run a script that is not loaded yet, and subscribe.
const (
	setScript = `return tile38.call('SET', KEYS[1], ARGV[1], 'POINT', 5, 6)`
	setChan   = "SETCHAN yard WITHIN fleet FENCE DETECT enter BOUNDS 40 40 50 50"
)

func words(line string) (list []any) {
	for word := range strings.FieldsSeq(line) {
		list = append(list, word)
	}
	return list
}

// expect gives a check of a client's result, by its printed form.
func expect(t *testing.T, want string) func(got any, err error) {
	return func(got any, err error) {
		t.Helper()
		if err != nil || fmt.Sprint(got) != want {
			t.Fatalf("got %v (error %v), want %s", got, err, want)
		}
	}
}

func TestGoRedis(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	client := goredis.NewClient(&goredis.Options{Addr: harness.Start(t).Addr})
	defer client.Close()
	expect(t, "PONG")(client.Ping(ctx).Result())

	for id, pipe := range map[string]goredis.Pipeliner{"piped": client.Pipeline(), "queued": client.TxPipeline()} {
		pipe.Do(ctx, "SET", "fleet", id, "POINT", 1, 2)
		get := pipe.Do(ctx, "GET", "fleet", id, "POINT")
		if _, err := pipe.Exec(ctx); err != nil {
			t.Fatal(id, err)
		}
		expect(t, "[1 2]")(get.Result())
	}

	expect(t, "OK")(goredis.NewScript(setScript).Run(ctx, client, []string{"fleet"}, "scripted").Result())
	expect(t, "[5 6]")(client.Do(ctx, "GET", "fleet", "scripted", "POINT").Result())
	expect(t, "map[keepalive:300]")(client.ConfigGet(ctx, "keepalive").Result())

	subscription := client.Subscribe(ctx, "yard")
	defer subscription.Close()
	expect(t, "subscribe: yard")(subscription.ReceiveTimeout(ctx, harness.Patience))
	expect(t, "1")(client.Do(ctx, words(setChan)...).Result())
	expect(t, "OK")(client.Do(ctx, words("SET fleet truck POINT 45 45")...).Result())
	expect(t, "truck")(gjson.Get((<-subscription.Channel()).Payload, "id"), nil)
}

func TestRueidis(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{harness.Start(t).Addr}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	command := func(line string) rueidis.Completed { return client.B().Arbitrary(strings.Fields(line)...).Build() }
	expect(t, "PONG")(client.Do(ctx, client.B().Ping().Build()).ToAny())

	replies := client.DoMulti(ctx, command("SET fleet piped POINT 1 2"), command("GET fleet piped POINT"))
	expect(t, "[1 2]")(replies[1].ToAny())

	replies = client.DoMulti(ctx, client.B().Multi().Build(),
		command("SET fleet queued POINT 3 4"), command("GET fleet queued POINT"), client.B().Exec().Build())
	expect(t, "[OK [3 4]]")(replies[3].ToAny())

	expect(t, "OK")(rueidis.NewLuaScript(setScript).Exec(ctx, client, []string{"fleet"}, []string{"scripted"}).ToAny())
	expect(t, "[5 6]")(client.Do(ctx, command("GET fleet scripted POINT")).ToAny())

	subscriber, release := client.Dedicate()
	defer release()
	messages := make(chan string, 1)
	subscriber.SetPubSubHooks(rueidis.PubSubHooks{OnMessage: func(m rueidis.PubSubMessage) { messages <- m.Message }})
	if err := subscriber.Do(ctx, client.B().Subscribe().Channel("yard").Build()).Error(); err != nil {
		t.Fatal(err)
	}
	expect(t, "1")(client.Do(ctx, command(setChan)).ToAny())
	expect(t, "OK")(client.Do(ctx, command("SET fleet truck POINT 45 45")).ToAny())
	expect(t, "truck")(gjson.Get(<-messages, "id"), nil)
}

func TestRedigo(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	dial := func() redigo.Conn {
		conn, err := redigo.Dial("tcp", server.Addr)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	conn := dial()
	send := func(name string, args ...any) {
		if err := conn.Send(name, args...); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, "PONG")(conn.Do("PING"))

	send("SET", "fleet", "piped", "POINT", 1, 2)
	expect(t, "[1 2]")(redigo.Strings(conn.Do("GET", "fleet", "piped", "POINT")))

	send("MULTI")
	send("SET", "fleet", "queued", "POINT", 3, 4)
	send("EXISTS", "fleet", "queued")
	expect(t, "[OK 1]")(conn.Do("EXEC"))

	expect(t, "OK")(redigo.String(redigo.NewScript(1, setScript).Do(conn, "fleet", "scripted")))
	expect(t, "[5 6]")(redigo.Strings(conn.Do("GET", "fleet", "scripted", "POINT")))

	subscriber := redigo.PubSubConn{Conn: dial()}
	err := subscriber.Subscribe("yard")
	expect(t, "{subscribe yard 1}")(subscriber.ReceiveWithTimeout(harness.Patience), err)
	expect(t, "1")(conn.Do("SETCHAN", words(setChan)[1:]...))
	expect(t, "OK")(conn.Do("SET", "fleet", "truck", "POINT", 45, 45))
	message, _ := subscriber.ReceiveWithTimeout(harness.Patience).(redigo.Message)
	expect(t, "truck")(gjson.GetBytes(message.Data, "id"), nil)
	err = subscriber.Ping("alive")
	expect(t, "{alive}")(subscriber.ReceiveWithTimeout(harness.Patience), err)
}
