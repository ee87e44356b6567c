package config

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"latlng/internal/access"
)

// sources are the three ways to give settings. Flags are split at spaces.
type sources struct {
	file  string
	env   []string
	flags string
}

func (s sources) load(t *testing.T) (*Store, error) {
	path := filepath.Join(t.TempDir(), "latlng.toml")
	if err := os.WriteFile(path, []byte(s.file), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(append([]string{"--config", path}, strings.Fields(s.flags)...), s.env)
}

func (s sources) store(t *testing.T) *Store {
	t.Helper()
	store, err := s.load(t)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func want[T any](t *testing.T, got, wanted T) {
	t.Helper()
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("got %+v, want %+v", got, wanted)
	}
}

func TestLaterSourcesWin(t *testing.T) {
	c := sources{
		file:  "webhook_retry_count = 1\nwebhook_timeout_ms = 1\nwebhook_lease_ms = 1",
		env:   []string{"LATLNG_WEBHOOK_TIMEOUT_MS=2", "LATLNG_WEBHOOK_LEASE_MS=2"},
		flags: "--webhook-lease-ms 3",
	}.store(t).Current()
	want(t, c.WebhookConcurrencyLimit, 128)
	want(t, c.WebhookRetryCount, 1)
	want(t, c.WebhookTimeout, 2*time.Millisecond)
	want(t, c.WebhookLease, 3*time.Millisecond)
}

// A row that pointed at another row's field would change two settings, or none.
func TestEverySettingHasItsOwnFieldAndEverySource(t *testing.T) {
	samples := map[string]string{
		kindText: "x", "host:port": "127.0.0.1:7", "n": "7000", "size": "7kb", "level": "warn", kindNetworks: "10.0.0.0/8",
		kindPairs: "a.b=c", kindUsers: `[{name="a",password="b",role="read"}]`,
		"url":                  "http://me:pw@proxy.example:3128",
		"template":             "https://tiles.example/{z}/{x}/{y}.png",
		"aof|memory|jetstream": "memory", "always|everysec": "everysec", "text|json": "json",
		"auto|yes|no": "no", kindOrigins: "https://maps.example",
	}
	for _, s := range settings {
		text := samples[s.kind()]
		if s.kind() == kindBoolean {
			text = map[string]string{"yes": "no", "no": "yes"}[s.fallback]
		}
		file, errFile := readFile(writeFile(t, fmt.Sprintf("%s = '%s'", s.name, text)))
		env, _, errEnv := parseEnvironment([]string{envPrefix + strings.ToUpper(s.name) + "=" + text})
		flags, errFlags := parseFlags([]string{"--" + s.flag(), text})
		if err := errors.Join(errFile, errEnv, errFlags); err != nil {
			t.Fatal(err)
		}
		for _, source := range [][]assignment{file, env, flags.assignments} {
			c, err := build(source)
			var changed []string
			for _, other := range settings {
				if other.field(&c).format() != other.fallback {
					changed = append(changed, other.name)
				}
			}
			want(t, err, nil)
			want(t, changed, []string{s.name})
		}
	}
}

// The tile URL's host is written into a header, so it must be nothing but a host.
func TestTileURL(t *testing.T) {
	for text, valid := range map[string]bool{
		"http://127.0.0.1:8080/a%20b/{z}/{x}/{-y}{r}.png?key=1": true,
		"https://{s}.tiles.example/{z}/{x}/{y}.png":             false,
		"https://tiles.example;img-src/{z}/{x}/{y}":             false,
		"https://tiles.example/{style}/{z}/{x}/{y}":             false,
		"https://tiles.example/map.png":                         false,
		"/{z}/{x}/{y}.png":                                      false,
	} {
		if err := tileURL(new(string)).parse(text); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const richFile = `# Zürich
maxmemory = "2 GB"
protected_mode = false
webhook_allow_networks = ["10.1.2.3/8", "::1/128"]

[event_owners]
object.set = "field:tenant"
"hook.set" = "actor"

[[users]]
name = "zoë"
password = "it's \"quoted\"\n"
role = "write"
collections = ["acme:*"]
account = "acme"

[[users]]
name = "bo"
password = "b"
role = "READ"
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(richFile, "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+crlf)))
	for _, text := range []string{richFile, crlf, "\ufeff" + crlf, string(wide)} {
		c := sources{file: text}.store(t).Current()
		want(t, c.MaxMemory, 2<<30)
		want(t, c.ProtectedMode, false)
		want(t, joinNetworks(c.WebhookAllowNetworks), "10.0.0.0/8,::1/128")
		want(t, c.EventOwners, []string{"hook.set=actor", "object.set=field:tenant"})
		want(t, c.Users, []access.Login{
			{User: access.User{Name: "zoë", Role: access.Write, Collections: []string{"acme:*"}, Account: "acme"}, Password: "it's \"quoted\"\n"},
			{User: access.User{Name: "bo", Role: access.Read}, Password: "b"},
		})
	}
}

func TestTile38Flags(t *testing.T) {
	c := sources{flags: "-p 7000 -h ::1 -d there -q"}.store(t).Current()
	want(t, c.Listen, "[::1]:7000")
	want(t, c.Dir, "there")
	want(t, c.LogLevel, slog.LevelError)
	c = sources{file: `listen = "0.0.0.0:1"`, flags: "-p 7000 -vv --protected-mode no"}.store(t).Current()
	want(t, c.Listen, "0.0.0.0:7000")
	want(t, c.LogLevel, slog.LevelDebug)
}

func TestThePublishingFlag(t *testing.T) {
	for i, c := range []struct {
		sources
		on bool
	}{
		{sources{}, false},
		{sources{flags: "--enable-api-event-queue"}, true},
		{sources{flags: "--enable-api-event-queue -q"}, true},
		{sources{env: []string{"ENABLE_API_EVENT_QUEUE=true"}}, true},
		{sources{env: []string{"ENABLE_API_EVENT_QUEUE="}}, false},
		{sources{env: []string{"LATLNG_ENABLE_API_EVENT_QUEUE=0", "ENABLE_API_EVENT_QUEUE=1"}}, false},
	} {
		if c.store(t).Current().EnableAPIEventQueue != c.on {
			t.Errorf("case %d: want %v", i, c.on)
		}
	}
}

func TestVariablesThatAreNotOursPass(t *testing.T) {
	c := sources{env: []string{
		"LATLNG_BIN=/bin/latlng-server", "LATLNG_PORT=tcp://10.0.0.1:9851", "LATLNG_PORT_9851_TCP_ADDR=10.0.0.1",
		"LATLNG_SERVICE_HOST=10.0.0.1", "LATLNG_SERVICE_PORT_RESP=9851", "LATLNG_ADMIN_SERVICE_PORT=9852",
		"LATLNG_ADMIN_PORT=tcp://10.0.0.2:9852", "LISTEN=:1", "DIR=/",
	}}.store(t).Current()
	want(t, c.Listen, "127.0.0.1:9851")
	want(t, c.Dir, "./data")
}

func TestRefusalsNameTheCauseAndNoSecret(t *testing.T) {
	const clustered = "storage = 'jetstream'\nnats_url = 'nats://a:hunter2@127.0.0.1'\n"
	user := "[[users]]\nname = 'a'\npassword = 'hunter2'\n"
	for _, c := range []struct {
		sources
		want string
	}{
		{sources{file: "storage = 'jetstream'"}, "nats_url"},
		{sources{file: "nats_url = 'nats://a:hunter2@127.0.0.1'"}, `storage = "jetstream"`},
		{sources{file: clustered + "listen = ':1'\nrequirepass = 'hunter2'"}, "set cluster_advertise_addr"},
		{sources{file: clustered + "cluster_advertise_addr = 'a:0'"}, "set cluster_advertise_addr"},
		{sources{file: clustered + "nats_key_file = 'k'"}, "nats_cert_file"},
		{sources{file: clustered + "nats_replicas = 6"}, "nats_replicas"},
		{sources{file: clustered + "cluster_max_lag_ms = 100"}, "cluster_max_lag_ms"},
		{sources{file: "webhook_timeout = 1"}, `latlng.toml: unknown setting "webhook_timeout"`},
		{sources{file: "[webhook]\ntimeout_ms = 1"}, `unknown setting "webhook"`},
		{sources{file: "\nfsync = always"}, "latlng.toml:2:9: fsync"},
		{sources{file: "fsync = 'always'\nfsync = 'always'"}, "fsync"},
		{sources{file: "webhook_retry_count = 1.5"}, `bad webhook_retry_count "1.5"`},
		{sources{file: "webhook_retry_count = [1]"}, "bad webhook_retry_count"},
		{sources{file: "requirepass = hunter2"}, "requirepass"},
		{sources{file: "requirepass hunter2"}, "latlng.toml:1"},
		{sources{file: "requirepass = 1_000"}, "requirepass: want text"},
		{sources{file: user + "role = 'boss'"}, `role "boss"`},
		{sources{file: user + "role = 'read'\ncollections = []"}, "collections is empty"},
		{sources{file: user + "role = 'read'\ncollection = ['a']"}, `no member "collection"`},
		{sources{env: []string{"LATLNG_USERS=a:hunter2"}}, "LATLNG_USERS: bad users"},
		{sources{env: []string{"LATLNG_REQUIRE_PASS=hunter2"}}, "LATLNG_REQUIRE_PASS: unknown setting"},
		{sources{env: []string{"LATLNG_PORT=7000"}}, "LATLNG_PORT: unknown setting"},
		{sources{env: []string{"LATLNG_FSYNC=never"}}, `LATLNG_FSYNC: bad fsync "never": want always or everysec`},
		{sources{env: []string{"ENABLE_API_EVENT_QUEUE=maybe"}}, "bad enable_api_event_queue"},
		{sources{flags: "--require-pass=hunter2"}, "--require-pass"},
		{sources{flags: "-requirepass=hunter2"}, "-requirepass"},
		{sources{flags: "--requirepass my hunter2"}, "belongs to no flag"},
		{sources{flags: "--webhook-concurrency-limit 0"}, "bad webhook_concurrency_limit"},
		{sources{flags: "--webhook-timeout-ms 99999999999999999"}, "bad webhook_timeout_ms"},
		{sources{flags: "--maxmemory 16777217tb"}, "bad maxmemory"},
		{sources{flags: "--maxmemory -1"}, "bad maxmemory"},
		{sources{flags: "--max-request-size 1xb"}, "bad max_request_size"},
		{sources{flags: "--webhook-deny-networks 10.0.0.0/8,10.1"}, `"10.1" is not a network`},
		{sources{flags: "--event-owners object.set"}, "bad event_owners"},
		{sources{flags: "--listen 9851"}, "bad listen"},
		{sources{flags: "-p 65536"}, "bad listen"},
		{sources{flags: "--tls-cert-file a"}, "tls_key_file"},
		{sources{flags: "--tls-client-ca-file a"}, "tls_cert_file"},
		{sources{flags: "--config absent.toml"}, "absent.toml"},
	} {
		_, err := c.load(t)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v, want %q and no secret", c.sources, err, c.want)
		}
	}
}

func TestProtectedMode(t *testing.T) {
	for flags, starts := range map[string]bool{
		"--listen localhost:1 --admin-listen [::1]:2": true,
		"--admin-listen=":                                   true,
		"--listen :1":                                       false,
		"-h 0.0.0.0":                                        false,
		"--listen db.example:1":                             false,
		"--admin-listen :2":                                 false,
		"--listen :1 --admin-token t":                       false,
		"--admin-listen :2 --admin-token t":                 true,
		"--listen :1 --admin-listen :2 --requirepass p":     true,
		"--listen :1 --admin-listen :2 --protected-mode=no": true,
	} {
		_, err := sources{flags: flags}.load(t)
		if (err == nil) != starts || !starts && !strings.Contains(err.Error(), "protected_mode") {
			t.Errorf("%s: got %v", flags, err)
		}
	}
}

func TestTheProxyIsCheckedAndNeverShown(t *testing.T) {
	for _, bad := range []string{"me:hush@proxy:3128", "socks5://me:hush@proxy", "http://me:hush@", "http://me:hush@proxy/path"} {
		if _, err := Load([]string{"--webhook-proxy-url", bad}, nil); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
	store, err := Load([]string{"--webhook-proxy-url", "http://me:hush@proxy:3128"}, nil)
	want(t, err, nil)
	want(t, store.Get("webhook_proxy_url"), []Entry{{"webhook_proxy_url", hidden}})
}
