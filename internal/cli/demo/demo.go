// Package demo runs a server, a simulated fleet and an unreliable receiver in one process.
// The fleet and its fences use the RESP port, as any client would.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/gomodule/redigo/redis"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"latlng/internal/cli/inspector"
	"latlng/internal/config"
	"latlng/internal/server"
	"latlng/webhook"
)

const (
	fleetKey = "fleet"
	channel  = "movements"

	tick     = 500 * time.Millisecond
	speedUp  = 10 // or little would happen in a minute
	anyPort  = "127.0.0.1:0"
	greeting = `A fleet is driving among %d zones, at %d times life speed. Ctrl-C stops it and removes its data.

  Console   http://%s/

In another terminal, try these. From a checkout, latlng is "go run ./cmd/latlng".

  redis-cli -p %[4]s NEARBY fleet LIMIT 3 POINTS POINT 33.45 -112.07
  redis-cli -p %[4]s SUBSCRIBE movements
  latlng queue status%[5]s
  latlng queue redrive dispatch%[5]s

Each line below is a signed webhook. The dispatch service fails one in six, and refuses a few
until they are dead letters. The billing service is down for the first 20 seconds of every minute:
its events are held, and then arrive in order, in batches.

`
)

// Options say where the demo listens and writes.
type Options struct {
	Port, AdminPort int // on loopback; one that is taken gives way to any
	Out, Log        io.Writer
}

// Run returns once ctx has ended or Out has failed, and everything is cleaned up.
func Run(ctx context.Context, o Options) (err error) {
	dir, err := os.MkdirTemp("", "latlng-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	secret := webhook.NewSecret()
	services, url, err := startReceiver(ctx, &receiver{out: o.Out, stop: stop, began: time.Now(), jobs: map[string]*job{}}, secret)
	if err != nil {
		return err
	}
	defer services.Close()

	db, err := startServer(ctx, dir, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	conn, err := redis.DialContext(ctx, "tcp", db.Addr())
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Do("HISTORY", fleetKey, "1h"); err != nil { // so that the console shows tracks and visits
		return err
	}
	if err := drawFences(conn, url, secret); err != nil {
		return err
	}
	greet(o.Out, db)
	return drive(ctx, conn)
}

func startReceiver(ctx context.Context, r *receiver, secret string) (_ *http.Server, url string, err error) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return nil, "", err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", anyPort)
	if err != nil {
		return nil, "", err
	}
	services := &http.Server{Handler: &inspector.Inspector{Verifier: verifier, Answer: r.answer, Report: r.report}}
	go services.Serve(listener) //nolint:errcheck // if it stops, the queue shows why
	return services, "http://" + listener.Addr().String() + "/", nil
}

func startServer(ctx context.Context, dir string, o Options) (*server.Server, error) {
	c := config.Default()
	c.Dir, c.LogLevel = dir, slog.LevelError
	c.Listen, c.AdminListen = ifFree(ctx, o.Port), ifFree(ctx, o.AdminPort)
	settings, err := config.NewStore(c)
	if err != nil {
		return nil, err
	}
	return server.Start(settings, o.Log)
}

func ifFree(ctx context.Context, port int) (addr string) {
	addr = fmt.Sprint("127.0.0.1:", port)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return anyPort
	}
	listener.Close()
	return addr
}

func drawFences(conn redis.Conn, url, secret string) error {
	inZones := []any{"INTERSECTS", fleetKey, "FENCE", "DETECT", "enter,exit", "MARGIN", 25, "ZONES", zonesJSON()}
	_, channelErr := conn.Do("SETCHAN", redis.Args{channel}.Add(inZones...)...)
	_, dispatchErr := conn.Do("SETHOOK", redis.Args{dispatchHook, url + dispatchHook, "SECRET", secret,
		"HOLD", "24h", "SCHEDULE", "1s", "RETRIES", dispatchRetries}.Add(inZones...)...)
	_, billingErr := conn.Do("SETHOOK", billingHook, url+billingHook, "SECRET", secret, "META", "zone", airport.name,
		"HOLD", "24h", "BATCH", 10, "SCHEDULE", "2s", "RETRIES", "FOREVER",
		"INTERSECTS", fleetKey, "FENCE", "DETECT", "enter", "OBJECT", airport.feature())
	return errors.Join(channelErr, dispatchErr, billingErr)
}

func greet(out io.Writer, db *server.Server) {
	_, port, _ := net.SplitHostPort(db.Addr())
	flag := ""
	if db.AdminAddr() != config.Default().AdminListen {
		flag = " --admin-addr " + db.AdminAddr()
	}
	fmt.Fprintf(out, greeting, len(zones), speedUp, db.AdminAddr(), port, flag)
}

func drive(ctx context.Context, conn redis.Conn) error {
	random := rand.New(rand.NewPCG(rand.Uint64(), 0))
	fleet, ticks := newFleet(random), time.Tick(tick)
	for {
		if err := report(conn, fleet); err != nil {
			return err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
		for _, v := range fleet {
			v.advance(tick*speedUp, random)
		}
	}
}

// report ignores refusals, so that the demo outlives its user's trying READONLY.
func report(conn redis.Conn, fleet []*vehicle) error {
	for _, v := range fleet {
		lat, lon := v.at.latLon()
		err := conn.Send("SET", fleetKey, v.id, "FIELD", "speed", math.Round(v.speed), "FIELD", "heading", math.Round(v.heading), "POINT", lat, lon)
		if err != nil {
			return err
		}
	}
	_, err := conn.Do("") // flushes, and reads every reply
	return err
}
