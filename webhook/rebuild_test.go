package webhook

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"latlng/aof"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/database"
	"latlng/webhook/internal/journal"
	"latlng/webhook/internal/store"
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
	r.flood(r.hook("a", testURL), 3*intakeStep)
	equal(t, "error", r.worker.shutDown(), nil)
	r.start()
	counts := r.counts()
	equal(t, "jobs", counts.Pending+counts.Leased, 3*intakeStep)
}

func TestADamagedKeptFileIsRenamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queue.sqlite")
	equal(t, "error", os.WriteFile(path, []byte("these are not the pages of a database"), 0o600), nil)
	r := newRig(t, keptAt(path))
	r.wantFlying(r.enqueue(r.hook("a", testURL), "t1"))
	renamed, _ := os.ReadFile(path + ".damaged")
	equal(t, "the copy", string(renamed), "these are not the pages of a database")
}

func TestAnotherDatabaseIsLeftAlone(t *testing.T) {
	config := DefaultConfig()
	keptAt(filepath.Join(t.TempDir(), "other.sqlite"))(&config)
	other := database.Open(config.Path, "PRAGMA user_version = 99")
	other.Script("CREATE TABLE theirs (x); COMMIT")
	equal(t, "error", other.Close(), nil)
	if _, err := Open(config); !errors.Is(err, journal.ErrForeignFile) {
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
	r.restart()
	taken := func() int { return r.config.Geofence.Depth - r.outbox.Room(record.LaneGeofence) }
	submitted := r.enqueue(h, "t1")
	equal(t, "depth before the log is read", taken(), 1)
	r.pass()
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
	for range 2 * store.KeptAttempts {
		r.finish(job, refused)
		r.wait(time.Second)
		r.redrive(Filter{})
	}
	before := r.job(job).Attempts
	equal(t, "attempts listed", len(before), store.KeptAttempts)

	for range 2 {
		equal(t, "error", r.fake.compact(), nil)
	}
	for kind, want := range map[record.Kind]int{
		record.KindWebhookEnqueue: 1, record.KindWebhookAck: 0, record.KindWebhookRetiredHook: 0,
		record.KindWebhookDeadLetter: store.KeptAttempts + 1, record.KindWebhookRedrive: store.KeptAttempts,
	} {
		equal(t, kind.String(), len(r.fake.records(kind)), want)
	}
	r.restart()
	after := r.job(job)
	equal(t, "status", after.Status, StatusPending)
	equal(t, "attempts", [store.KeptAttempts]Attempt(after.Attempts), [store.KeptAttempts]Attempt(before))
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

func TestTheOldestJobsGoOutWhileTheRestAreLoaded(t *testing.T) {
	r := newSizedRig(t, tiny)
	h := r.hook("a", testURL)
	r.pause("a")
	jobs := r.crossings(5, 40, h)
	r.restart()
	maps.Copy(jobs, r.crossings(5, 2, h))
	done := make(chan bool)
	go func() {
		changed, _ := r.outbox.Resume(t.Context(), nil, "a")
		done <- changed
	}()
	for posted := false; !posted; runtime.Gosched() {
		r.worker.mailbox.mu.Lock()
		posted = len(r.worker.mailbox.requests) > 0
		r.worker.mailbox.mu.Unlock()
	}
	for len(r.flying) == 0 {
		r.pass()
	}
	equal(t, "resumed", <-done, true)
	equal(t, "the stage at the first attempt", r.worker.stage(), knowsHooks)
	equal(t, "pending and leased", r.outbox.Stats().jobs(), len(jobs))
	inOrder(t, r.serve(time.Minute, always(accepted)), jobs)
}

func TestDeadLettersAreLoadedAfterAllThatIsToBeDelivered(t *testing.T) {
	r := newSizedRig(t, tiny)
	h := r.hook("a", testURL, retries(0))
	r.flood(h, 100)
	r.serve(time.Second, always(notFound))
	r.restart()
	r.enqueue(h, "t1")
	for len(r.flying) == 0 {
		r.pass()
	}
	equal(t, "dead letters loaded", r.worker.hooks[h.ID].jobs[StatusExhausted], 0)
	equal(t, "dead letters", r.counts().DeadLetter, 100)
	equal(t, "last error", r.hooks("a")[0].LastError.StatusCode, 404)
}

func TestADrainedBacklogLeavesTheFile(t *testing.T) {
	for name, edit := range map[string]func(string) func(*Config){
		"with a log": func(path string) func(*Config) { return func(c *Config) { c.Path = path } },
		"without":    keptAt,
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "queue.sqlite")
			size := func() int64 {
				info, err := os.Stat(path)
				equal(t, "error", err, nil)
				return info.Size()
			}
			r := newRig(t, edit(path))
			h := r.hook("a", testURL, batch(100))
			r.pause("a")
			for i := range 3000 {
				job := r.newJob(h, fmt.Sprint(i))
				job.Body = make([]byte, 1000)
				rand.Read(job.Body)
				r.write(job)
			}
			r.serve(2*time.Second, nil)
			equal(t, "the backlog is in the file", size() > 2<<20, true)
			r.resume("a")
			for r.serve(2*time.Second, always(accepted)); size() > 1<<20+200<<10; r.run() {
				runtime.Gosched() // for the journal's compaction
			}
			r.restart()
			equal(t, "counts", r.counts(), Counts{})
		})
	}
}

func TestAStoredBodyThatIsNotUTF8IsRepaired(t *testing.T) {
	r := newRig(t)
	job := r.newJob(r.hook("a", testURL), "t1")
	job.Body = []byte("{\"city\":\"M\xfcnchen\"}")
	r.write(job)
	r.restart()
	equal(t, "body", string(r.job(job.Job).Body), "{\"city\":\"M\uFFFDnchen\"}")
}
