package webhook

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"latlng/aof"
	"latlng/internal/storage/record"
)

func keptAt(path string) func(*Config) {
	return func(c *Config) { c.Log, c.Path = aof.NewMemory(), path }
}

func TestAKeptFileResumesItsJobs(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "queue.sqlite")
	r := newRig(t, keptAt(path))
	a, paused := r.hook("a", testURL, retries(1)), r.hook("paused", testURL)
	r.hook("idle", testURL)
	r.pause("paused")
	held, first, second := r.enqueue(paused, "t1"), r.enqueue(a, "t1"), r.enqueue(a, "t1")
	r.finish(first, refused)
	r.wait(time.Second)
	r.wantFlying(first)

	r.restart()
	equal(t, "last number", r.outbox.LastNumber(), second)
	equal(t, "hooks", len(r.hooks("")), 2)
	r.finish(first, refused)
	equal(t, "status", r.job(first).Status, StatusExhausted)
	r.finish(second, accepted)
	r.resume("paused")
	r.wantFlying(held)

	files, _ := os.ReadDir(dir)
	equal(t, "files", len(files), 1)
	if info, _ := files[0].Info(); runtime.GOOS != "windows" {
		equal(t, "mode", info.Mode().Perm(), 0o600)
	}
	if _, err := Open(r.config); err == nil {
		t.Fatal("a second outbox opened the same file")
	}
	r.write(&record.Flush{})
	r.run()
	r.restart()
	equal(t, "counts after a flush", r.counts(), Counts{})
}

func TestCloseSavesTheIntakeOfAKeptFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queue.sqlite")
	r := newRig(t, keptAt(path))
	r.flood(r.hook("a", testURL), 3*stepSize)
	equal(t, "error", r.worker.shutDown(), nil)
	r.restart()
	counts := r.counts()
	equal(t, "jobs", counts.Pending+counts.Leased, 3*stepSize)
}

func TestADamagedKeptFileIsSetAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queue.sqlite")
	equal(t, "error", os.WriteFile(path, []byte("these are not the pages of a database"), 0o600), nil)
	r := newRig(t, keptAt(path))
	r.wantFlying(r.enqueue(r.hook("a", testURL), "t1"))
	aside, _ := os.ReadFile(path + ".damaged")
	equal(t, "the copy", string(aside), "these are not the pages of a database")
}

func TestAnotherDatabaseIsLeftAlone(t *testing.T) {
	config := DefaultConfig()
	keptAt(filepath.Join(t.TempDir(), "other.sqlite"))(&config)
	other := openStore(config.Path, true)
	other.script("PRAGMA user_version = 99; COMMIT")
	equal(t, "error", other.close(), nil)
	if _, err := Open(config); !errors.Is(err, errForeignFile) {
		t.Fatalf("Open gave %v", err)
	}
}

func TestABatchInBothTheHistoryAndTheIntakeCountsOnce(t *testing.T) {
	r := newRig(t)
	job := r.newJob(r.hook("a", testURL), "t1")
	seq := r.log.Append(encode(job))
	r.restart()
	r.outbox.Submit(seq, encode(job))
	r.wantFlying(job.Job)
	equal(t, "pending", r.counts().Pending, 0)
}

func TestJobsThatAreCountedLaterStillGoFirst(t *testing.T) {
	r := newRig(t, func(c *Config) { c.CountLater = true })
	h := r.hook("a", testURL)
	logged := r.enqueue(h, "t1")
	r.kill()
	var err error
	if r.outbox, r.worker, err = prepare(r.config); err != nil {
		t.Fatal(err)
	}
	r.worker.launch = func(l *lease) { r.flying = append(r.flying, l) }
	taken := func() int { return r.config.Geofence.Depth - r.outbox.Room(record.LaneGeofence) }
	submitted := r.enqueue(h, "t1")
	equal(t, "depth before the log is read", taken(), 1)
	r.worker.load()
	equal(t, "depth after it", taken(), 2)
	r.run()
	r.wantFlying(logged)
	r.finish(logged, accepted)
	r.run()
	r.wantFlying(submitted)
}

func TestFoldKeepsOnlyWhatIsLeft(t *testing.T) {
	r := newRig(t)
	h, spent := r.hook("a", testURL, retries(0)), r.hook("spent", testURL)
	r.finish(r.enqueue(spent, "t1"), accepted)
	r.write(&record.DeleteHook{Hook: spent.ID})
	job := r.enqueue(h, "t1")
	for range 2 * keptAttempts {
		r.finish(job, refused)
		r.wait(time.Second)
		r.redrive(Filter{})
	}
	before := r.job(job).Attempts
	equal(t, "attempts listed", len(before), keptAttempts)

	for range 2 {
		equal(t, "error", r.fake.compact(), nil)
	}
	for kind, want := range map[record.Kind]int{
		record.KindWebhookEnqueue: 1, record.KindWebhookAck: 0, record.KindWebhookRetiredHook: 0,
		record.KindWebhookDeadLetter: keptAttempts, record.KindWebhookRedrive: keptAttempts,
	} {
		equal(t, kind.String(), len(r.fake.records(kind)), want)
	}
	r.restart()
	after := r.job(job)
	equal(t, "status", after.Status, StatusPending)
	equal(t, "attempts", [keptAttempts]Attempt(after.Attempts), [keptAttempts]Attempt(before))
}

func TestOnlyTheGeofenceLaneHoldsUpWriters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := DefaultConfig()
		m := newMailbox(&config)
		m.submit(1, encode(&record.WebhookEnqueue{Job: 1, Lane: record.LaneSubscription, Body: make([]byte, intakeBytes)}))
		m.throttle()
		m.submit(2, encode(&record.WebhookEnqueue{Job: 2, Lane: record.LaneGeofence, Body: make([]byte, intakeBytes)}))
		passed := make(chan bool, 1)
		go func() {
			m.throttle()
			passed <- true
		}()
		synctest.Wait()
		equal(t, "writers let through", len(passed), 0)
		m.collect(new(mail))
		<-passed
	})
}

func TestAFullBufferLeavesTheSubscriptionLaneNoRoom(t *testing.T) {
	r := newRig(t, func(c *Config) { c.SubscriptionBuffer = 4 << 10 })
	r.flood(r.hook("a", testURL), 100)
	r.flood(r.hook("b", testURL, subscription), 100)
	equal(t, "geofence room", r.outbox.Room(record.LaneGeofence), r.config.Geofence.Depth-100)
	equal(t, "subscription room", r.outbox.Room(record.LaneSubscription), 0)
	r.run()
	equal(t, "once the jobs are stored", r.outbox.Room(record.LaneSubscription), r.config.Subscription.Depth-100)
}
