package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"latlng/aof"
	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/lang/filter"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
	"latlng/internal/storage/vfs/crashfs"
	"latlng/webhook"
)

func TestMain(m *testing.M) {
	// BuntDB's housekeeper notices that it was closed only at its next tick.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/tidwall/buntdb.(*DB).backgroundManager"))
}

// A fixture is an engine on a disk that can crash, with a clock and timers that the test moves, a
// subscriber to every channel, and a network on which nothing ever answers.
type fixture struct {
	*Engine
	t          testing.TB
	disk       *crashfs.FS // nil for memory storage
	config     Config
	clock      atomic.Int64
	messages   []string
	subscriber Subscriber
}

var epoch = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func newFixture(tb testing.TB, disk *crashfs.FS, adjust ...func(*Config)) *fixture {
	f := &fixture{t: tb, disk: disk}
	f.clock.Store(epoch.UnixNano())
	f.config = Config{
		Outbox: webhook.DefaultConfig(), Publisher: f, Manual: true,
		Now: func() time.Time { return time.Unix(0, f.clock.Load()) },
	}
	f.config.Outbox.Timeout, f.config.Outbox.Lease = time.Hour, time.Hour
	f.config.Outbox.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	for _, change := range adjust {
		change(&f.config)
	}
	f.open()
	tb.Cleanup(f.abandon)
	return f
}

func smallLog(disk *crashfs.FS) aof.Options {
	return aof.Options{Dir: "data", FS: disk, Headroom: 4 << 10, ReserveStep: 4 << 10, Logger: slog.New(slog.DiscardHandler)}
}

func (f *fixture) open() {
	f.t.Helper()
	var err error
	if f.config.Log = aof.NewMemory(); f.disk != nil {
		f.config.Log, err = aof.Open(smallLog(f.disk))
		f.check(err)
	}
	f.Engine, err = Open(f.config)
	f.check(err)
}

// abandon closes the engine without waiting for attempts. After a crash that is bound to fail.
func (f *fixture) abandon() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = f.Close(ctx)
}

// crash cuts the power once all is acknowledged, and starts again.
func (f *fixture) crash() {
	f.t.Helper()
	f.check(f.Wait(f.Last()))
	f.disk = f.disk.Crash()
	f.abandon()
	f.open()
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) Listening(string) bool { return true }

func (f *fixture) Subscribers(_ *record.Hook, yield func(Subscriber)) {
	if f.subscriber != nil {
		yield(f.subscriber)
	}
}

func (f *fixture) Publish(_ *record.Hook, body []byte, _ uint64) {
	f.messages = append(f.messages, string(body))
}

// try runs one transaction.
func (f *fixture) try(write func(*Tx) error) error {
	tx := f.Begin("")
	defer tx.Commit()
	return write(tx)
}

func (f *fixture) write(write func(*Tx) error) {
	f.t.Helper()
	f.check(f.try(write))
}

func (f *fixture) advance(d time.Duration) {
	f.clock.Add(int64(d))
	for f.Sweep() || f.RunTimers() <= 0 {
		continue
	}
}

// point builds a SET from a position and pairs of field names and values.
func point(key, id string, lat, lon float64, fields ...string) *Set {
	return &Set{Key: []byte(key), ID: []byte(id), Value: Value{Geometry: geo.FromPoint(geo.Point{Lon: lon, Lat: lat})}, Fields: edits(fields...)}
}

func edits(fields ...string) (all []filter.Edit) {
	for pair := range slices.Chunk(fields, 2) {
		all = append(all, filter.Edit{Name: []byte(pair[0]), Value: filter.ParseValue([]byte(pair[1]))})
	}
	return all
}

func (s *Set) within(ttl time.Duration) *Set {
	s.Expires, s.TTL = true, ttl
	return s
}

func (f *fixture) set(s *Set) {
	f.t.Helper()
	f.write(func(tx *Tx) error { return tx.Set(s) })
}

func (f *fixture) has(key, id string) bool {
	r := f.Read()
	defer r.Close()
	view := r.Collection([]byte(key))
	return view != nil && view.Get([]byte(id), new(collection.Object))
}

func (f *fixture) define(def record.Hook) {
	f.t.Helper()
	h, err := hooks.New(def, query.Options{})
	f.check(err)
	f.write(func(tx *Tx) error {
		_, _, err := tx.SetHook(h)
		return err
	})
}

func channel(name, search string) record.Hook {
	return record.Hook{Kind: record.Channel, Name: name, Search: strings.Fields(search)}
}

var nowhere = record.Delivery{URLs: []string{"http://receiver.test/"}}

func hook(name, search string) record.Hook {
	return record.Hook{Kind: record.Webhook, Name: name, Search: strings.Fields(search), Delivery: nowhere}
}

func subscription(name string, events ...string) record.Hook {
	return record.Hook{Kind: record.Subscription, Name: name, Events: events, Delivery: nowhere}
}

// An event is what tests read of a message or a job's body.
type event struct {
	Command, Detect, Hook, ID, Group string
	Zone                             struct{ ID string }
	Duration                         *float64
	Expired                          bool
	Seq                              uint64
	EventID                          string `json:"event_id"`
}

// String gives the parts that are present of "hook[/zone] command detect id duration expired".
func (e event) String() string {
	words := []string{strings.TrimSuffix(e.Hook+"/"+e.Zone.ID, "/"), e.Command, e.Detect, e.ID}
	if e.Duration != nil && e.Detect != "dwell" && e.Detect != "silent" {
		words = append(words, fmt.Sprintf("%gs", *e.Duration))
	}
	if e.Expired {
		words = append(words, "expired")
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// events drains the channel messages.
func (f *fixture) events() []event {
	f.t.Helper()
	all := make([]event, len(f.messages))
	for i, body := range f.messages {
		f.check(json.Unmarshal([]byte(body), &all[i]))
	}
	f.messages = nil
	return all
}

func summaries(events []event) (all []string) {
	for _, e := range events {
		all = append(all, e.String())
	}
	return all
}

func (f *fixture) expect(want ...string) {
	f.t.Helper()
	if got := summaries(f.events()); !slices.Equal(got, want) {
		f.t.Fatalf("got events %q, want %q", got, want)
	}
}

// enqueued returns every job in the log, resolved or not.
func (f *fixture) enqueued() (jobs []record.WebhookEnqueue) {
	f.t.Helper()
	history, err := f.log.History()
	f.check(err)
	defer history.Close()
	f.check(history.Each(func(batch []byte) error {
		d := record.Decoder{Only: func(k record.Kind) bool { return k == record.KindWebhookEnqueue }}
		return d.Each(batch, func(record.Record) error {
			jobs = append(jobs, record.WebhookEnqueue{})
			return jobs[len(jobs)-1].Decode(slices.Clone(d.Raw()))
		})
	}))
	return jobs
}
