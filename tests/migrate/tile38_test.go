package migrate

import (
	"crypto/tls"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"latlng/tests/harness"
)

const (
	unitSquare = `{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1],[0,1],[0,0]]]}`
	caughtUp   = "caught up"
)

// run writes lines of words.
func run(from source, script string) {
	for line := range strings.Lines(strings.TrimSpace(script)) {
		from.write(strings.Fields(line)...)
	}
}

func words(line string) []string { return strings.Fields(line) }

func wantSameObjects(t *testing.T, from source, to *harness.Client) {
	t.Helper()
	theirs := from.dial()
	keys := theirs.Do("KEYS", "*").(list)
	to.Want(keys, "KEYS", "*")
	for _, key := range keys {
		to.Want(theirs.Do("SCAN", key, "LIMIT", 1_000_000), "SCAN", key, "LIMIT", 1_000_000)
	}
}

func wantWithout(t *testing.T, tool *harness.Tool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(tool.Output(), part) {
			t.Errorf("the output has %q:\n%s", part, tool.Output())
		}
	}
}

func awaitObject(t *testing.T, c *harness.Client, key, id string) {
	t.Helper()
	harness.Eventually(t, id+" to be copied", func() bool { return c.Do("GET", key, id) != nil })
}

func TestEveryKindOfWriteIsCopiedFromTheLog(t *testing.T) {
	withEachSource(t, func(t *testing.T, from source, to *harness.Server) {
		run(from, `
			SET flushed a POINT 1 1
			SETCHAN flushed NEARBY fleet FENCE POINT 1 1 100
			FLUSHDB
			set fleet truck1 field speed 90 FIELD EX NX nx point 33.5 -112.2
			SET fleet truck1 XX POINT 33.6 -112.3 250
			FSET fleet truck1 load {"tons":3}
			SET fleet gone HASH 9tbnthxzr
			DEL fleet gone
			SET fleet tmp1 POINT 1 1
			PDEL fleet tmp*
			SET areas box BOUNDS 30 -115 35 -110
			RENAME areas zones
			SET notes ex STRING EX
			JSET notes doc owner.age 41
			SET scratch a POINT 1 1
			DROP scratch`)
		from.write("SET", "notes", "\xff\r\n", "STRING", strings.Repeat(string(encode("PUBLISH", "news", "stored")), 3)+"*3")
		for i := range 700 {
			from.write("SET", "many", strconv.Itoa(i), "POINT", "1", fmt.Sprint(float64(i)/10))
			from.write("SET", "few"+strconv.Itoa(i%70), "a", "POINT", "1", "2")
		}
		tool := to.Tool("migrate", "tile38", from.addr(), "--once")
		tool.Succeeds("copied 775 objects in 74 collections\n")
		wantWithout(t, tool, "copied again", "starts again", "refused")
		to.Kill()
		to.Start()
		wantSameObjects(t, from, to.Dial())
		to.Dial().Want(list{}, "CHANS", "*")
	})
}

func TestFencesWaitForTheCutOver(t *testing.T) {
	withEachSource(t, func(t *testing.T, from source, to *harness.Server) {
		receiver, c := harness.NewReceiver(t), to.Dial()
		run(from, `
			SET zones yard BOUNDS 0 0 1 1
			SETHOOK yard `+receiver.URL+` META site north EX 5000 WITHIN fleet FENCE DETECT enter,exit GET zones yard
			SETCHAN named WITHIN fleet FENCE MATCH GET HASH s0
			SETCHAN deleted NEARBY fleet FENCE POINT 1 1 100
			DELCHAN deleted
			SET zones yard BOUNDS 50 50 51 51
			SET fleet van POINT 0.5 0.5`)
		tool := to.Tool("migrate", "tile38", from.addr())
		tool.Await(caughtUp)
		run(from, "SET fleet van POINT 5 5\nSET fleet van POINT 0.5 0.5\nSET fleet last POINT 9 9")
		awaitObject(t, c, "fleet", "last")
		c.Want(list{}, "HOOKS", "*")
		c.Want(list{}, "CHANS", "*")
		from.shrink() // the new log would give the hook the zone's new shape
		tool.Await(`(?s)starts again.*` + caughtUp)
		tool.Interrupt().Succeeds("copied 3 objects in 2 collections, and defined 1 hook and 1 channel\n")
		tool.Await(`hook "yard" keeps the area`)

		c.Want(list{list{"yard", "fleet", list{receiver.URL}, words("WITHIN fleet FENCE DETECT enter,exit OBJECT " + unitSquare), words("site north")}}, "HOOKS", "*")
		c.Want(list{list{"named", "fleet", list{"local://named"}, words("WITHIN fleet FENCE MATCH GET HASH s0"), list{}}}, "CHANS", "*")
		c.Want("OK", "SET", "fleet", "van", "POINT", 7, 7)
		for event := receiver.Next(); ; event = receiver.Next() {
			if event.Get("event_id").Exists() { // Tile38's have none
				if event.Get("detect").Str != "exit" || event.Get("object.coordinates").Raw != "[7,7]" {
					t.Errorf("latlng's first event is %s", event.Body)
				}
				break
			}
		}
		c.Do("OUTPUT", "json")
		if ttl := c.JSON("HOOKS", "*").Get("hooks.0.ttl").Int(); ttl < 4800 || ttl > 5000 {
			t.Errorf("the hook has a TTL of %d", ttl)
		}
	})
}

func TestFollowsThroughRestartsAndShrinks(t *testing.T) {
	withEachSource(t, func(t *testing.T, from source, to *harness.Server) {
		c := to.Dial()
		run(from, "SET fleet a FIELD stale 1 POINT 1 1\nSET stale a POINT 1 1\nJSET notes doc tags.-1 x")
		network := startRelay(t, from.addr())
		tool := to.Tool("migrate", "tile38", network.addr)
		tool.Await(caughtUp)
		from.restart()
		run(from, "JSET notes doc tags.-1 y\nSET fleet restarted POINT 1 1")
		awaitObject(t, c, "fleet", "restarted")
		wantSameObjects(t, from, c)
		wantWithout(t, tool, "starts again")

		// The new log is longer than what was read of the old, so only its checksum shows the change.
		network.gate.Lock()
		from.restart()
		run(from, "DROP stale\nFSET fleet a stale 0")
		from.write("SET", "notes", "long", "STRING", strings.Repeat("x", 2000))
		from.shrink()
		run(from, "SET fleet shrunk POINT 1 1")
		network.gate.Unlock()
		awaitObject(t, c, "fleet", "shrunk")
		wantSameObjects(t, from, c)
		tool.Interrupt().Succeeds("copied 5 objects")
		wantWithout(t, tool, "copied again")
	})
}

func TestWhatTheLogLacksIsCorrected(t *testing.T) {
	withEachSource(t, func(t *testing.T, from source, to *harness.Server) {
		run(from, `
			SET notes doc FIELD code "5" FIELD n 5 FIELD odd nan EX 5000 STRING {"type":"Point","coordinates":[1,2],"secret":1}
			JDEL notes doc secret
			EXPIRE notes doc 5000
			SET zones a OBJECT {"type":"Feature","geometry":{"type":"Point","coordinates":[1,2]},"properties":{"a":1,"b":2}}
			JDEL zones a properties.a`)
		tool := to.Tool("migrate", "tile38", from.addr(), "--once")
		tool.Succeeds("copied 2 objects")
		tool.Await("copied again: 2")
		c := to.Dial()
		wantSameObjects(t, from, c)
		c.Want(list{0, list{"doc"}}, "SEARCH", "notes", "IDS")
		c.Want(list{0, list{"a"}}, "NEARBY", "zones", "IDS", "POINT", 2, 1)
		if ttl := c.Do("TTL", "notes", "doc").(int); ttl < 4800 {
			t.Errorf("the TTL is %d", ttl)
		}
		c.Do("OUTPUT", "json")
		if fields := c.JSON("GET", "notes", "doc", "WITHFIELDS").Get("fields").Raw; fields != `{"code":"5","n":5,"odd":"NaN"}` {
			t.Errorf("the fields are %s", fields)
		}
	})
}

func TestExpiriesAreWhatIsLeftAndNotWhatWasLogged(t *testing.T) {
	t.Parallel()
	from, to := startLeader(t, "", nil), harness.Start(t)
	run(from, `
		SET old aged EX 90000 POINT 1 1
		SET old kept EX 90000 POINT 1 1
		PERSIST old kept
		RENAME old fleet
		SET other later POINT 1 1
		EXPIRE other later 90000
		SET brief saved POINT 1 1`)
	from.dial().Do("EXPIRE", "fleet", "aged", 1000) // as if time had passed
	from.change(func() { from.grow(encode("SET", "brief", "saved", "EX", "0", "POINT", "1", "1")) })
	run(from, "PERSIST brief saved")
	tool := to.Tool("migrate", "tile38", from.addr(), "--once")
	tool.Succeeds("copied 4 objects")
	wantWithout(t, tool, "copied again")
	c := to.Dial()
	c.Want(-1, "TTL", "fleet", "kept")
	c.Want(-1, "TTL", "brief", "saved")
	if aged, later := c.Do("TTL", "fleet", "aged").(int), c.Do("TTL", "other", "later").(int); aged < 800 || aged > 1000 || later < 89000 {
		t.Errorf("the TTLs are %d and %d", aged, later)
	}
}

func TestObjectsThatExpireDuringTheComparisonHideNoOthers(t *testing.T) {
	t.Parallel()
	from, to := startLeader(t, "", nil), harness.Start(t)
	for i := range 200 {
		from.write("SET", "fleet", strconv.Itoa(1000+i), "EX", "5000", "POINT", "1", "1")
	}
	var expired atomic.Bool
	from.change(func() {
		from.before = func(words []string) {
			if words[0] == "SCAN" && words[2] == "CURSOR" && !expired.Swap(true) {
				for i := range 30 {
					from.write("del", "fleet", strconv.Itoa(1000+i))
				}
			}
		}
	})
	tool := to.Tool("migrate", "tile38", from.addr(), "--once")
	tool.Succeeds("copied 170 objects")
	wantWithout(t, tool, "copied again")
	c := to.Dial()
	for i := 30; i < 200; i++ {
		if c.Do("TTL", "fleet", 1000+i).(int) < 0 {
			t.Fatalf("object %d was skipped", 1000+i)
		}
	}
}

func TestALargeServerIsComparedWhereTheLogLeavesDoubt(t *testing.T) {
	t.Parallel()
	from := startLeader(t, "", nil)
	from.change(func() { from.objects = 1_000_000 })
	for i := range 50 {
		id := strconv.Itoa(100 + i)
		run(from, "SET points "+id+" POINT 1 1\nSET timed "+id+" EX 5000 POINT 1 1\nSET high "+id+" POINT 1 1 9")
		run(from, "SET short "+id+" POINT 1 1\nSET long "+id+" POINT 1 1\nSET sampled "+id+" POINT 1 1")
	}
	run(from, "JDEL high 125 coordinates.2")
	unlogged := from.dial()
	unlogged.Do("DEL", "short", 125)
	unlogged.Do("SET", "long", "125a", "POINT", 1, 1)
	unlogged.Do("FSET", "sampled", 149, "speed", 1)
	unlogged.Do("DEL", "timed", 125) // as if it had just expired

	to := harness.Start(t)
	tool := to.Tool("migrate", "tile38", from.addr(), "--once")
	tool.Succeeds()
	tool.Await("by count and sample: 2\n")
	c := to.Dial()
	wantSameObjects(t, from, c)
	if ttl := c.Do("TTL", "timed", 126).(int); ttl < 4800 {
		t.Errorf("the TTL is %d", ttl)
	}

	c.Do("FLUSHDB")
	unlogged.Do("FSET", "points", 125, "speed", 1)
	to.Tool("migrate", "tile38", from.addr(), "--once", "--compare-all").Succeeds()
	wantSameObjects(t, from, c)
}

func TestWritesDuringTheComparison(t *testing.T) {
	t.Parallel()
	for name, late := range map[string]int32{"a few": 2, "no end": 100} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from, to := startLeader(t, "", nil), harness.Start(t)
			var comparisons atomic.Int32
			from.change(func() {
				from.before = func(words []string) {
					if words[0] == "KEYS" && comparisons.Add(1) <= late {
						run(from, "JSET notes doc tags.-1 x") // twice would show
					}
				}
			})
			tool := to.Tool("migrate", "tile38", from.addr(), "--once")
			if late > 2 {
				tool.Fails("writers were not paused")
				return
			}
			tool.Succeeds()
			wantSameObjects(t, from, to.Dial())
		})
	}
}

func TestFencesThatCannotBeCarriedAreNamed(t *testing.T) {
	withEachSource(t, func(t *testing.T, from source, to *harness.Server) {
		run(from, `
			SET zones a BOUNDS 0 0 1 1
			SETCHAN orphan WITHIN fleet FENCE GET zones a
			DEL zones a
			SETHOOK cloud cf-queue://account/queue?token=hunter2 NEARBY fleet FENCE POINT 1 1 100
			SETHOOK hub Endpoint=sb://127.0.0.1/;SharedAccessKeyName=n;SharedAccessKey=hunter2;EntityPath=p NEARBY fleet FENCE POINT 1 1 100
			SETHOOK broker amqp://me:hunter2@127.0.0.1:9/name?nonsense=1 NEARBY fleet FENCE POINT 1 1 100
			SETHOOK good http://me:hunter2@127.0.0.1:9/ NEARBY fleet FENCE POINT 1 1 100`)
		from.shrink()
		tool := to.Tool("migrate", "tile38", from.addr(), "--once").
			Fails(`channel "orphan": its area is object "a" of "zones"`, `hook "cloud": `, `hook "hub": `, `hook "broker": `, "could not carry over 4 items")
		tool.Await("defined 1 hook and 0 channels")
		wantWithout(t, tool, "hunter2")
	})
}

func TestRealObjectsThatCannotBeCarriedAreNamed(t *testing.T) {
	t.Parallel()
	from, to := startTile38(t), harness.Start(t)
	run(from, `
		SET fleet swapped POINT 33 -112
		SET fleet swapped POINT -112 33
		SET fleet mended POINT -112 33
		SET fleet mended POINT 33 -112`)
	from.write("SET", "", "a", "POINT", "1", "1")
	to.Tool("migrate", "tile38", from.addr(), "--once").Fails(`not carried over: object "swapped" of "fleet": `, `the collection ""`, "could not carry over 2 items")
	to.Dial().Want(list{0, list{"mended"}}, "SCAN", "fleet", "IDS")
}

func TestRefusesADestinationThatIsInUse(t *testing.T) {
	t.Parallel()
	from, to := startLeader(t, "", nil), harness.Start(t)
	run(from, "SET copied a POINT 1 1")
	c, hook := to.Dial(), "SETHOOK h stream://s NEARBY fleet FENCE DETECT enter POINT 1 1 100"
	for _, state := range []struct{ script, want string }{
		{"SET fleet a POINT 1 1", "objects: 1"},
		{"SETCHAN c NEARBY fleet FENCE POINT 1 1 100", "fences: 1"},
		{"SETSUB s stream://s EVENTS *", "subscriptions: 1"},
		{hook + ";SET fleet a POINT 1 1;DELHOOK h;DROP fleet", "objects: 0, fences: 0, subscriptions: 0, jobs: 1"},
		{"READONLY yes", "read only"},
	} {
		c.Do("FLUSHDB")
		for command := range strings.SplitSeq(state.script, ";") {
			c.Do(boxed(words(command))...)
		}
		to.Tool("migrate", "tile38", from.addr(), "--once").Fails(state.want)
		c.Want(nil, "GET", "copied", "a")
	}
}

func TestAWriterCanMigrateAFenceWhoseScriptIsLoaded(t *testing.T) {
	t.Parallel()
	const script = "return FIELDS.speed ~= nil"
	from := startLeader(t, "", nil)
	to := harness.Start(t, "--config", harness.WriteFile(t, "latlng.toml", "[[users]]\nname = 'mover'\npassword = 'swordfish'\nrole = 'write'\n"))
	c := to.Dial()
	c.Do("AUTH", "mover", "swordfish")
	run(from, "SET old a POINT 1 1\nFLUSHDB\nSET zones a BOUNDS 0 0 1 1")
	run(from, "SETCHAN c WITHIN fleet FENCE WHEREEVALSHA "+c.Do("SCRIPT", "LOAD", script).(string)+" 0 GET zones a")
	to.Tool("migrate", "tile38", from.addr(), "--once", "--user", "mover", "--password", "swordfish").
		Succeeds("copied 1 object in 1 collection, and defined 0 hooks and 1 channel")
}

func TestRefusesAWrongSource(t *testing.T) {
	t.Parallel()
	from, to := startLeader(t, "", nil), harness.Start(t)
	to.Tool("migrate", "tile38", to.Addr).Fails("both the source and the destination")
	to.Tool("migrate", "tile38", from.store.Addr).Fails("refused AOF")
	from.store.Kill()
	to.Tool("migrate", "tile38", from.addr()).Fails("check the source's address")
	wantWithout(t, to.Tool("migrate", "tile38", "redis://:hunter2@127.0.0.1:9").Fails("HOST:PORT"), "hunter2")
}

func TestStopsWhenFollowingCannotGoOn(t *testing.T) {
	t.Parallel()
	for want, fault := range map[string]func(*leader, *harness.Server){
		"is now another server": func(from *leader, _ *harness.Server) {
			from.change(func() { from.id, from.log = "second", nil })
			from.restart()
		},
		"does not begin a command": func(from *leader, _ *harness.Server) { from.change(func() { from.grow([]byte("\x00\x00")) }) },
		"latlng refused a write": func(from *leader, to *harness.Server) {
			to.Dial().Do("READONLY", "yes")
			run(from, "SET fleet b POINT 1 1")
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			from, to := startLeader(t, "", nil), harness.Start(t)
			run(from, "SET fleet a POINT 1 1")
			tool := to.Tool("migrate", "tile38", from.addr())
			tool.Await(caughtUp)
			fault(from, to)
			tool.Fails(want, "The copy is incomplete")
			to.Dial().Want(list{0, list{"a"}}, "SCAN", "fleet", "IDS")
		})
	}
}

func TestPasswordsAndTLSOnBothEnds(t *testing.T) {
	t.Parallel()
	theirs, ours := harness.NewCertificate(t), harness.NewCertificate(t)
	config := theirs.Config.Clone()
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, config.RootCAs
	from := startLeader(t, "hunter2", config)
	run(from, "SET fleet a POINT 1 1")
	to := harness.New(t, "--requirepass", "swordfish", "--tls-cert-file", ours.CertFile, "--tls-key-file", ours.KeyFile)
	to.TLS = ours.Config
	to.Start()
	migrate := func(password string, flags ...string) *harness.Tool {
		env := []string{"LATLNGCLI_ADDR=" + to.Addr, "LATLNGCLI_PASSWORD=swordfish", "LATLNGCLI_SOURCE_PASSWORD=" + password}
		tool := harness.StartTool(t, env, append([]string{"migrate", "tile38", from.addr(), "--once", "--tls-ca", ours.CertFile}, flags...)...)
		t.Cleanup(func() { wantWithout(t, tool, "hunter", "swordfish") })
		return tool
	}
	trusting := []string{"--source-tls-ca", theirs.CertFile, "--source-tls-cert", theirs.CertFile, "--source-tls-key", theirs.KeyFile}
	migrate("hunter2").Fails("--source-tls")
	migrate("hunter2", "--source-tls").Fails("--source-tls-ca")
	migrate("", trusting...).Fails("LATLNGCLI_SOURCE_PASSWORD")
	migrate("hunter3", trusting...).Fails("invalid password")
	migrate("hunter2", trusting...).Succeeds("copied 1 object")
}
