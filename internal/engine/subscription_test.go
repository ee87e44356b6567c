package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"latlng/hooks"
	"latlng/internal/lang/query"
	"latlng/internal/storage/record"
	"latlng/internal/storage/vfs/crashfs"
)

func publishing(c *Config) { c.Publishing = true }

// notices lists the jobs in the log as "subscription type account key id".
func (f *fixture) notices(names map[uint64]string) (all []string) {
	for _, job := range f.enqueued() {
		var body struct {
			Type, Account string
			Data          struct{ Key, ID string }
		}
		f.check(json.Unmarshal(job.Body, &body))
		all = append(all, fmt.Sprintf("%s %s %q %s %s", names[job.Hook], body.Type, body.Account, body.Data.Key, body.Data.ID))
	}
	return all
}

func TestEveryMutationIsPublishedOnce(t *testing.T) {
	f := newFixture(t, crashfs.New(1), publishing)
	f.define(subscription("all", "*"))
	key, id := []byte("acme:fleet"), []byte("a")
	f.set(point("acme:fleet", "a", 1, 1))
	f.write(func(tx *Tx) error {
		_, changed := tx.SetFields(key, id, edits("n", "1"))
		_, unchanged := tx.SetFields(key, id, edits("n", "1"))
		if tx.Delete(key, []byte("missing")) == nil {
			t.Error("deleted what is not there")
		}
		return errors.Join(changed, unchanged, tx.Expire(key, id, time.Second))
	})
	f.advance(time.Second)
	f.set(point("fleet", "b", 1, 1))
	f.set(point("fleet", "c", 1, 1))
	f.write(func(tx *Tx) error {
		deleted := tx.Delete([]byte("fleet"), []byte("b"))
		_, renamed := tx.Rename([]byte("fleet"), key, Always)
		_, dropped := tx.Drop(key)
		return errors.Join(deleted, renamed, dropped)
	})
	brief := channel("brief", yard)
	brief.Deadline = f.Now() + 1
	f.define(brief)
	f.advance(time.Second)
	f.define(channel("c", yard))
	f.define(channel("c", yard))
	f.write(func(tx *Tx) error { return tx.DeleteHooks(tx.Hook("c")) })

	want := []string{
		`all object.set "acme" acme:fleet a`, `all object.updated "acme" acme:fleet a`, `all object.updated "acme" acme:fleet a`,
		`all object.expired "acme" acme:fleet a`, `all object.set "" fleet b`, `all object.set "" fleet c`, `all object.deleted "" fleet b`,
		`all collection.renamed "" fleet `, `all collection.dropped "acme" acme:fleet `,
		`all hook.set "" fleet brief`, `all hook.expired "" fleet brief`, `all hook.set "" fleet c`, `all hook.deleted "" fleet c`,
	}
	if got := f.notices(map[uint64]string{1: "all"}); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestSubscriptionBodies(t *testing.T) {
	f := newFixture(t, crashfs.New(1), publishing)
	full := subscription("full", "object.set")
	full.Delivery.Body = record.BodyFull
	f.define(subscription("thin", "object.set"))
	f.define(full)
	report := point("acme:fleet", "a", 1, 2, "n", "3")
	report.At = epoch.UnixNano() - 1e9
	f.set(report)
	const start = `{"type":"object.set","timestamp":"2030-01-02T03:04:05Z","account":"acme","data":{"key":"acme:fleet","id":"a"`
	f.expectBodies(
		start+`},"event_id":"evt_X_3","job_id":"job_X_3"}`,
		start+`,"object":{"type":"Point","coordinates":[2,1]},"fields":{"n":3},"at":"2030-01-02T03:04:04Z"},"event_id":"evt_X_3","job_id":"job_X_4"}`,
	)
}

func TestRouting(t *testing.T) {
	for rule, want := range map[string][]string{
		"*=collection":        {`global object.set "acme" acme:fleet a`, `acme object.set "acme" acme:fleet a`},
		"object.*=field:firm": {`global object.set "bolt" acme:fleet a`, `bolt object.set "bolt" acme:fleet a`},
		"object.set=actor":    {`global object.set "cargo" acme:fleet a`, `cargo object.set "cargo" acme:fleet a`},
		"object.set=none":     {`global object.set "" acme:fleet a`},
	} {
		owners, err := hooks.ParseOwners([]string{rule})
		if err != nil {
			t.Fatal(err)
		}
		f := newFixture(t, crashfs.New(1), publishing, func(c *Config) { c.Owners = owners })
		names := map[uint64]string{}
		for i, sub := range []record.Hook{
			{Name: "global", Key: "acme:*"}, {Name: "acme", Account: "acme"}, {Name: "bolt", Account: "bolt"}, {Name: "cargo", Account: "cargo"},
			{Name: "other key", Key: "bolt:*"}, {Name: "out of scope", Scope: []string{"bolt:*"}},
		} {
			sub.Kind, sub.Events, sub.Delivery = record.Subscription, []string{"object.set"}, nowhere
			f.define(sub)
			names[uint64(i+1)] = sub.Name
		}
		tx := f.Begin("cargo")
		err = tx.Set(point("acme:fleet", "a", 1, 1, "firm", "bolt"))
		tx.Commit()
		if got := f.notices(names); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", rule, got, err, want)
		}
	}
}

func TestAFullLaneSkipsEventsAndKeepsTheWrite(t *testing.T) {
	f := newFixture(t, crashfs.New(1), publishing, func(c *Config) { c.Outbox.Subscription.Depth = 2 })
	f.define(subscription("s", "object.set"))
	for i := range 5 {
		f.set(point("fleet", fmt.Sprint(i), 1, 1))
	}
	if s := f.Stats(); s.Objects != 5 || s.SkippedEvents != 3 || len(f.enqueued()) != 2 {
		t.Errorf("%d objects, %d skipped, %d enqueued", s.Objects, s.SkippedEvents, len(f.enqueued()))
	}
}

func TestNothingIsPublishedWhileTheFlagIsOff(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	f.define(subscription("s", "*"))
	f.set(point("fleet", "a", 1, 1))
	f.SetPublishing(true)
	f.set(point("fleet", "b", 1, 1))
	if got, want := f.notices(map[uint64]string{1: "s"}), []string{`s object.set "" fleet b`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSecrets(t *testing.T) {
	f := newFixture(t, nil)
	define := func(secret string) (shown string, d record.Delivery) {
		def := subscription("s", "*")
		def.Delivery.Secret = secret
		h, err := hooks.New(def, query.Options{})
		f.check(err)
		f.write(func(tx *Tx) (err error) {
			_, shown, err = tx.SetHook(h)
			d = tx.Hook("s").Delivery
			return err
		})
		return shown, d
	}
	first, d := define("")
	if first == "" || d.Secret != first {
		t.Fatalf("shown %q, kept %+v", first, d)
	}
	if shown, d := define(""); shown != "" || d.Secret != first {
		t.Errorf("defining it again showed %q, and kept %+v", shown, d)
	}
	until := epoch.Add(24 * time.Hour).UnixNano()
	for range 2 {
		if _, d := define("whsec_new"); d.Secret != "whsec_new" || d.OldSecret != first || d.OldSecretUntil != until {
			t.Errorf("after a change it kept %+v", d)
		}
		f.advance(time.Hour)
	}
}

func TestEachReplacedSecretSignsForItsOwnDay(t *testing.T) {
	f := newFixture(t, nil)
	f.define(hook("h", "NEARBY fleet POINT 1 2 3"))
	// rotate returns the replaced secrets, each with the hour at which it lapses.
	rotate := func(secret string) (kept []string) {
		f.write(func(tx *Tx) error {
			d := tx.Hook("h").Delivery
			d.Secret = secret
			h, err := tx.AlterHook(tx.Hook("h"), d)
			for _, s := range replacedSecrets(&h.Delivery) {
				kept = append(kept, fmt.Sprint(s.Value, time.Unix(0, s.Until).Sub(epoch).Hours()))
			}
			return err
		})
		return kept
	}
	for _, step := range []struct {
		after        time.Duration
		secret, want string
	}{
		{0, "a", ""}, {0, "b", "a24"}, {time.Hour, "c", "b25 a24"}, {time.Hour, "c", "b25 a24"},
		{0, "b", "c26 a24"}, {22 * time.Hour, "d", "b48 c26"}, {0, "", ""}, {0, "e", ""},
	} {
		f.advance(step.after)
		if got := strings.Join(rotate(step.secret), " "); got != step.want {
			t.Errorf("changing to %q kept %q, want %q", step.secret, got, step.want)
		}
	}
	for _, secret := range "fghijklm" {
		rotate(string(secret))
	}
	if got, want := strings.Join(rotate("n"), " "), "m48 l48 k48 j48 i48 h48 g48 f48"; got != want {
		t.Errorf("at the limit it kept %q, want %q", got, want)
	}
}
