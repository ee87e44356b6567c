package bench

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// silence is how long a receiver waits for one more webhook before it gives up.
const silence = 15 * time.Second

// A crossing is the nth write of one vehicle, from 0. Even writes enter the yard and odd ones
// leave it, so each raises exactly one event.
type crossing struct{ vehicle, n int }

var yard = []any{"FENCE", "DETECT", "enter,exit", "BOUNDS", 33, -113, 34, -112}

func (c crossing) command(key string) []string {
	lat := [2]string{"33.5", "34.5"}[c.n%2]
	return []string{"SET", key, vehicleID(c.vehicle), "FIELD", "n", strconv.Itoa(c.n), "POINT", lat, "-112.5"}
}

// crossingOf returns the crossing that raised an event.
func crossingOf(event []byte) (crossing, error) {
	id := gjson.GetBytes(event, "id")
	if !id.Exists() {
		id = gjson.GetBytes(event, "data.id")
	}
	vehicle, err := strconv.Atoi(strings.TrimPrefix(id.Str, vehiclePrefix))
	return crossing{vehicle, int(gjson.GetBytes(event, "fields.n").Int())}, err
}

// crossings scripts a number of writes for each vehicle.
func crossings(key string, vehicles, each int) *script {
	s := newScript(16, 16)
	for i := range vehicles * each {
		c := crossing{i % vehicles, i / vehicles}
		s.add(c.vehicle, c.command(key)...)
	}
	return s
}

// A receiver is a webhook endpoint that notes when each crossing first arrived.
type receiver struct {
	url    string
	delay  time.Duration // before each answer
	server http.Server
	began  time.Time

	mu      sync.Mutex
	arrived map[crossing]time.Duration // since began, which keeps pointers out of a large map
	last    time.Time
}

// receive starts a receiver that lasts as long as the trial.
func (t *trial) receive(delay time.Duration) (*receiver, error) {
	host, listenOn := t.ReceiverHost, ""
	if host == "" {
		host, _, _ = net.SplitHostPort(t.local.String())
		listenOn = host
	}
	listener, err := new(net.ListenConfig).Listen(t.ctx, "tcp", net.JoinHostPort(listenOn, "0"))
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	r := &receiver{url: "http://" + net.JoinHostPort(host, port) + "/", delay: delay, began: time.Now(), arrived: map[crossing]time.Duration{}}
	r.server.Handler = r
	go r.server.Serve(listener) //nolint:errcheck // if it stops, await reports the missing webhooks
	t.receivers = append(t.receivers, r)
	return r, nil
}

func (r *receiver) close() { r.server.Close() }

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(io.LimitReader(request.Body, 64<<10)) // a body cut short is refused below
	c, err := crossingOf(body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	time.Sleep(r.delay)
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, again := r.arrived[c]; !again {
		r.last = time.Now()
		r.arrived[c] = r.last.Sub(r.began)
	}
}

func (r *receiver) progress() (count int, last time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.arrived), r.last
}

func (r *receiver) arrival(c crossing) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.began.Add(r.arrived[c])
}

// await waits for n webhooks or, if limit is not 0, for any at all and that long.
func (t *trial) await(r *receiver, n int, limit time.Duration) error {
	start := time.Now()
	return t.poll(func() (bool, error) {
		count, last := r.progress()
		switch waited := time.Since(start); {
		case count >= n, count > 0 && limit > 0 && waited > limit:
			return true, nil
		case min(waited, time.Since(last)) > silence:
			return false, fmt.Errorf("%d of %d webhooks came to %s; if the server cannot reach it, give --receiver-host", count, n, r.url)
		}
		return false, nil
	})
}
