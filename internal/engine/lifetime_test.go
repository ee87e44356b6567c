package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"latlng/aof"
	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/lang/query"
	"latlng/internal/serial"
	"latlng/internal/spatial/track"
	"latlng/internal/storage/record"
	"latlng/internal/storage/vfs/crashfs"
	"latlng/webhook"
)

// The promises that a lifetime checks after every restart.
var (
	errNoStart   = errors.New("the server did not start")
	errLostWrite = errors.New("an acknowledged write was lost")
	errWrongData = errors.New("the data is not what some prefix of the batches left")
	errLostEvent = errors.New("an event is neither delivered, pending nor dead-lettered")
	errPhantom   = errors.New("an event exists without its write")
	errLostAck   = errors.New("a consumer's acknowledgement was answered and lost")
)

// A fault strikes one I/O operation, counted across restarts: it fails, or the machine stops there.
type fault struct {
	at   int
	fail bool
}

// A sabotage takes a safeguard out, to show that the checks would notice.
type sabotage struct {
	disk func(*crashfs.FS)
	log  func(aof.Log) aof.Log
}

// A lifetime is one seeded workload on one disk, through its power cuts and restarts.
type lifetime struct {
	rng      *rand.Rand
	fault    fault
	sabotage sabotage
	policy   aof.SyncPolicy
	disk     *crashfs.FS
	engine   *Engine
	ops      int // on the disks of earlier processes

	states []checkpoint // what each batch of writes left in memory
	acked  uint64       // the last batch that a client has been told of
	pulled []string     // the jobs whose acknowledgement a consumer has been told of

	mu       sync.Mutex
	tally    tally
	batches  []appended
	attempts map[string]int // by job id
	accepted map[string]bool
}

// A tally counts what some lifetimes went through.
type tally map[occasion]int

type occasion string

const (
	powerCut   occasion = "power cuts"
	inDelete   occasion = "starts within a large delete"
	withZones  occasion = "starts with a visit to a collection's zone"
	withSilent occasion = "starts with a silent visitor"
	withFixes  occasion = "starts with fixes"
	withHeld   occasion = "starts with a failed job under a hold"
	withPulled occasion = "starts after a consumer's acknowledgement"
	inBatch    occasion = "requests with several events"
)

var occasions = []occasion{powerCut, inDelete, withZones, withSilent, withFixes, withHeld, withPulled, inBatch}

func (t tally) add(more tally) {
	for o, n := range more {
		t[o] += n
	}
}

type checkpoint struct {
	seq  uint64
	dump string
}

// appended is what one batch did to the queue.
type appended struct {
	seq     uint64
	flushed bool
	jobs    []string // after its last flush
	all     []string
}

func newLifetime(seed uint64, f fault, s sabotage) *lifetime {
	l := &lifetime{
		rng: rand.New(rand.NewPCG(seed, 2)), fault: f, sabotage: s, disk: crashfs.New(seed<<20 + uint64(f.at)),
		states: []checkpoint{{}}, tally: tally{}, attempts: map[string]int{}, accepted: map[string]bool{},
	}
	if seed%4 == 3 {
		l.policy = aof.SyncEverySecond
	}
	return l
}

func (l *lifetime) count(o occasion, happened bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if happened {
		l.tally[o]++
	}
}

func (l *lifetime) run() error {
	defer l.stop()
	err := l.start()
	for step := 0; step < 40 && err == nil; step++ {
		switch n := l.rng.IntN(100); {
		case l.engine.Err() != nil || n < 5:
			err = l.restart(true)
		case n < 8:
			err = l.restart(false)
		case n < 14:
			_ = l.engine.Compact() // a fault may fail it, and then nothing may be lost
		case n < 30:
			time.Sleep(time.Duration(l.rng.IntN(30)) * time.Millisecond) // deliveries and retries go on
			l.engine.Sweep()
			for more := true; more; l.checkpoint() {
				more = l.engine.RunTimers() <= 0 && l.rng.IntN(8) > 0
			}
			l.pull()
		default:
			l.transact(step)
		}
	}
	if err != nil {
		return err
	}
	return l.restart(true)
}

// transact commits a few writes as one batch. Like a pipelining client, it does not always wait.
func (l *lifetime) transact(step int) {
	tx := l.engine.Begin("")
	for range 1 + l.rng.IntN(3) {
		_ = l.write(tx, step) // a refused write must simply leave no trace
		if l.rng.IntN(3) == 0 {
			_ = l.writeHistory(tx)
		}
	}
	seq := tx.Commit()
	l.checkpoint()
	if l.rng.IntN(3) > 0 && l.engine.Wait(seq) == nil && l.policy == aof.SyncAlways {
		l.acked = max(l.acked, seq)
	}
}

// pull reads the stream as a consumer does, and leaves some of its entries unacknowledged.
func (l *lifetime) pull() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	stream := webhook.Stream{Outbox: l.engine.Outbox(), Name: "jobs", Group: "g"}
	if n, err := stream.Len(ctx); err != nil || n == 0 {
		return
	}
	_, _ = stream.CreateGroup(ctx, true) // if it fails, so does the read
	entries, _, _ := stream.Read(ctx, webhook.StreamRequest{Consumer: "ann", Count: 3, Bytes: 1 << 20})
	for _, entry := range entries {
		job := gjson.GetBytes(entry.Event, "job_id").Str
		if l.answer([]string{job}) != http.StatusOK {
			continue
		}
		n, err := stream.Ack(ctx, []webhook.StreamID{entry.ID})
		if err == nil && n == 1 && l.engine.Wait(l.engine.Last()) == nil && l.policy == aof.SyncAlways {
			l.pulled = append(l.pulled, job)
		}
	}
}

func (l *lifetime) write(tx *Tx, step int) error {
	id, name := "van"+strconv.Itoa(l.rng.IntN(4)), "hook"+strconv.Itoa(l.rng.IntN(2))
	switch n := l.rng.IntN(100); {
	case n < 10 || tx.Hook(name) == nil:
		definition := hook(name, "WITHIN fleet DWELL 0.02 SILENT 0.01 DETECT enter,exit,dwell,silent,back BOUNDS 0 0 1 "+strconv.Itoa(1+n%2))
		if l.rng.IntN(2) == 0 {
			last := slices.Index(definition.Search, "BOUNDS")
			definition.Search = append(definition.Search[:last], "BUFFER", "reach", "ZONES", "FROM", "sites")
		}
		d := &definition.Delivery
		d.URLs, d.Batch = []string{"http://receiver.test/" + strconv.Itoa(l.rng.IntN(2))}, 4*l.rng.IntN(2)
		if l.rng.IntN(3) == 0 {
			d.URLs, d.Batch = []string{"stream://jobs"}, 0
		}
		d.HasHold, d.Hold = true, []time.Duration{0, 50 * time.Millisecond, time.Hour}[l.rng.IntN(3)]
		h, err := hooks.New(definition, query.Options{})
		if err != nil {
			panic(err)
		}
		_, _, err = tx.SetHook(h)
		return err
	case n < 12:
		return tx.Flush()
	case n >= 75:
		return l.writeSite(tx)
	case n < 15:
		return tx.DeleteHooks(tx.Hook(name))
	case n < 40 && tx.e.mu.deletions["fleet"] != nil:
		return tx.deleteStep(tx.e.mu.deletions["fleet"])
	case n < 22:
		return tx.Delete([]byte("fleet"), []byte(id))
	case n < 24:
		_, err := tx.Drop([]byte("fleet"))
		return err
	case n < 30:
		_, err := tx.beginDeletion(newForecast([]byte("fleet"), "van[0-2]"))
		return err
	case n < 44:
		return tx.Set(point("fleet", id, 0.5, 0.5).within(15 * time.Millisecond))
	default:
		return tx.Set(point("fleet", id, 0.5, 0.5+float64(n%3), "step", strconv.Itoa(step)))
	}
}

func (l *lifetime) writeHistory(tx *Tx) (err error) {
	key, id := []byte("fleet"), "van"+strconv.Itoa(l.rng.IntN(4))
	switch n := l.rng.IntN(20); {
	case n < 3 || tx.e.mu.histories["fleet"] == nil:
		return tx.SetHistory(key, []time.Duration{0, time.Second, time.Minute, time.Hour}[l.rng.IntN(4)])
	case n < 5:
		_, err = tx.Forget(key, []byte(id))
		return err
	}
	for range 1 + l.rng.IntN(6) { // many are late, and some too old
		report := point("fleet", id, 0.5, l.rng.Float64())
		report.At = tx.Now() - l.rng.Int64N(int64(3*time.Second))
		err = tx.Set(report)
	}
	return err
}

func (l *lifetime) checkpoint() {
	if dump := dumpState(l.engine); dump != l.states[len(l.states)-1].dump {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.states = append(l.states, checkpoint{l.batches[len(l.batches)-1].seq, dump})
	}
}

func dumpState(e *Engine) string {
	r := e.Read()
	defer r.Close()
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(e.mu.deletions)) {
		fmt.Fprintln(&b, e.mu.deletions[key].BeginDelete)
	}
	r.Keys("*", func(key string) bool {
		r.Collection([]byte(key)).Scan(collection.Range{}, func(o *collection.Object) bool {
			fmt.Fprintf(&b, "%s %s %s %q %s %d %d\n", key, o.ID, o.Geometry.AppendJSON(nil), o.Text, o.Fields.AppendJSON(nil), o.Deadline, o.At)
			return true
		})
		return true
	})
	for _, key := range slices.Sorted(maps.Keys(e.mu.histories)) {
		d := e.mu.histories[key].dump()
		fmt.Fprintln(&b, key, d.retention)
		d.tracks.Each("", func(t track.Track) bool {
			if fixes := slices.Collect(t.Fixes(track.Always)); len(fixes) > 0 { // or it only waits for a sweep
				fmt.Fprintln(&b, "track", t.ID(), fixes)
			}
			return true
		})
		d.tracks.Release()
	}
	if err := e.mu.hooks.Snapshot().Each(func(rec record.Record) error {
		_, err := b.Write(record.AppendJSON(nil, rec))
		return err
	}); err != nil {
		panic(err)
	}
	return b.String()
}

// spy notes the engine's batches as they are appended, and passes over the outbox's.
type spy struct {
	aof.Log
	*lifetime
}

func (s spy) Append(batch []byte) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := appended{seq: s.Log.Append(batch)}
	if kind := record.Kind(batch[0]); kind >= record.KindWebhookAck && kind != record.KindWebhookPack {
		return b.seq
	}
	_ = new(record.Decoder).Each(batch, func(r record.Record) error {
		switch r := r.(type) {
		case *record.Flush:
			b.flushed, b.jobs = true, nil
		case *record.WebhookEnqueue:
			id := serial.ID{Start: r.Start, Number: r.Job}.Job()
			b.jobs, b.all = append(b.jobs, id), append(b.all, id)
		}
		return nil
	})
	s.batches = append(s.batches, b)
	return b.seq
}

// dial connects to a receiver that refuses some jobs once, and some for ever.
func (l *lifetime) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		for in := bufio.NewReader(server); ; {
			request, err := http.ReadRequest(in)
			if err != nil {
				return
			}
			body, err := io.ReadAll(request.Body)
			if err != nil {
				return
			}
			var jobs []string
			for _, event := range gjson.ParseBytes(body).Array() { // a lone event counts as an array of one
				jobs = append(jobs, event.Get("job_id").Str)
			}
			l.count(inBatch, len(jobs) > 1)
			fmt.Fprintf(server, "HTTP/1.1 %d -\r\nContent-Length: 0\r\n\r\n", l.answer(jobs))
		}
	}()
	return client, nil
}

func (l *lifetime) answer(jobs []string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	status := http.StatusOK
	for _, job := range jobs {
		l.attempts[job]++
		switch id, _ := serial.ParseJob(job); {
		case id.Number%7 == 0:
			status = http.StatusBadRequest
		case id.Number%5 == 0 || id.Number%3 == 0 && l.attempts[job] == 1:
			status = http.StatusServiceUnavailable
		}
	}
	for _, job := range jobs {
		l.accepted[job] = l.accepted[job] || status == http.StatusOK
	}
	return status
}

func (l *lifetime) stop() {
	if l.engine != nil {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		_ = l.engine.Close(ctx)
		l.engine = nil
	}
}

// end cuts the power, or only kills the process, which leaves its unsynced writes to a later cut.
func (l *lifetime) end(power bool) {
	old := l.disk
	if l.ops += old.Ops(); power {
		l.disk = old.Crash()
		l.count(powerCut, true)
	} else {
		l.disk = old.Kill()
	}
	l.stop()
}

func (l *lifetime) restart(power bool) error {
	l.end(power)
	return l.start()
}

// start recovers, again if the fault strikes the recovery itself, and checks every promise.
func (l *lifetime) start() error {
	for {
		remaining := l.fault.at - l.ops
		if remaining > 0 && l.fault.fail {
			l.disk.FailAt(remaining)
		} else if remaining > 0 {
			l.disk.StopAt(remaining)
		}
		err := l.recover()
		if struck := remaining > 0 && l.disk.Ops() >= remaining; !struck || !errors.Is(err, errNoStart) {
			return err
		}
		l.end(true)
	}
}

func (l *lifetime) recover() error {
	if l.sabotage.disk != nil {
		l.sabotage.disk(l.disk)
	}
	options := smallLog(l.disk)
	options.Sync = l.policy
	log, err := aof.Open(options)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoStart, err)
	}
	last := log.Last()
	l.forgetAfter(last)
	if l.sabotage.log != nil {
		log = l.sabotage.log(log)
	}
	outbox := webhook.DefaultConfig()
	outbox.Dial, outbox.Retries, outbox.InitialBackoff = l.dial, 2, 5*time.Millisecond
	if l.engine, err = Open(Config{Log: spy{log, l}, Outbox: outbox, Manual: true}); err != nil {
		return fmt.Errorf("%w: %w", errNoStart, err)
	}
	l.engine.step.writes = 1
	if last < l.acked {
		return fmt.Errorf("%w: the log ends at %d, before %d", errLostWrite, last, l.acked)
	}
	if got, want := dumpState(l.engine), l.states[len(l.states)-1].dump; got != want {
		return fmt.Errorf("%w:\n%s\nwant\n%s", errWrongData, got, want)
	}
	l.acked = last // what a restarted server shows counts as acknowledged
	l.countRecovered()
	return l.checkJobs()
}

func (l *lifetime) countRecovered() {
	r := l.engine.Read()
	defer r.Close()
	var zones, silent bool
	r.Hooks(hooks.Selector{Kind: record.Webhook}, func(h *hooks.Hook) bool {
		r.Occupants(h, "", "", func(o hooks.Occupant) bool {
			zones, silent = zones || h.ZonesFrom() != "", silent || o.SilentSince != 0
			return true
		})
		return true
	})
	l.count(withZones, zones)
	l.count(withSilent, silent)
	l.count(inDelete, len(l.engine.mu.deletions) > 0)
	l.count(withFixes, strings.Contains(l.states[len(l.states)-1].dump, "\ntrack "))
	l.count(withPulled, len(l.pulled) > 0)
}

// held reports whether a job has failed, and waits under a hold that outlasts the workload.
func (l *lifetime) held(job webhook.Job) bool {
	r := l.engine.Read()
	defer r.Close()
	h := r.Hook(job.Hook)
	return h != nil && h.Delivery.Hold == time.Hour && job.Status != webhook.StatusExhausted && len(job.Attempts) > 0
}

func (l *lifetime) forgetAfter(last uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.states = slices.DeleteFunc(l.states, func(c checkpoint) bool { return c.seq > last })
	l.batches = slices.DeleteFunc(l.batches, func(b appended) bool { return b.seq > last })
}

func (l *lifetime) checkJobs() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	page, err := l.engine.Outbox().Jobs(ctx, webhook.Filter{}, 0, 1000)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoStart, err)
	}
	l.count(withHeld, slices.ContainsFunc(page.Jobs, l.held))
	l.mu.Lock()
	defer l.mu.Unlock()
	var expected, written []string
	for _, b := range l.batches {
		if b.flushed {
			expected = nil
		}
		expected, written = append(expected, b.jobs...), append(written, b.all...)
	}
	queued := map[string]bool{}
	for _, job := range page.Jobs {
		if queued[job.ID] = job.Status != webhook.StatusSuccess; !slices.Contains(expected, job.ID) {
			return fmt.Errorf("%w: %s is in the queue", errPhantom, job.ID)
		}
	}
	for job := range l.attempts {
		if !slices.Contains(written, job) {
			return fmt.Errorf("%w: %s was sent", errPhantom, job)
		}
	}
	for _, job := range l.pulled {
		if queued[job] {
			return fmt.Errorf("%w: %s", errLostAck, job)
		}
	}
	for _, job := range expected {
		if !queued[job] && !l.accepted[job] {
			return fmt.Errorf("%w: %s", errLostEvent, job)
		}
	}
	return nil
}
