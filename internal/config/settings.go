package config

import (
	"slices"
	"strings"
	"time"

	"latlng/internal/destination"
)

// A setting is one row of the table.
type setting struct {
	name     string
	fallback string // the default, as a user would write it
	traits   trait
	field    func(*Config) value
	doc      string
}

type trait uint8

const (
	fixed   trait = 0         // read once, at the start
	live    trait = 1 << iota // CONFIG SET may change it
	reloads                   // a reload may change it, as it may every live setting, but CONFIG SET may not
	secret                    // its value is never shown
	hyphen                    // Tile38 spells it with hyphens, so CONFIG GET lists that spelling too
	inert                     // accepted for Tile38's sake, and left out of --help
)

func (s *setting) is(t trait) bool { return s.traits&t != 0 }
func (s *setting) kind() string    { return s.field(new(Config)).kind }
func (s *setting) flag() string    { return strings.ReplaceAll(s.name, "_", "-") }

// find returns the setting with a name, or nil.
func find(name string) *setting {
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.name == name }); i >= 0 {
		return &settings[i]
	}
	return nil
}

const (
	ms       = time.Millisecond
	noEffect = "Accepted for Tile38's sake; it has no effect."
)

// A section is a group of settings, with its heading in the manual.
type section struct {
	title    string
	settings []setting
}

var settings = func() (all []setting) {
	for _, s := range sections {
		all = append(all, s.settings...)
	}
	return all
}()

var sections = []section{
	{"Ports and logging", []setting{
		{"listen", "127.0.0.1:9851", fixed, func(c *Config) value { return address(&c.Listen) },
			"Address of the RESP port. Port 0 picks a free one, which is logged."},
		{"admin_listen", "127.0.0.1:9852", fixed, func(c *Config) value { return optional(&c.AdminListen, address(&c.AdminListen)) },
			"Address of the HTTP port. Empty turns it off. If it is left unset with `-p` and is taken, the server starts without it."},
		{"keepalive", "300", live, func(c *Config) value { return duration(&c.Keepalive, time.Second, 0) },
			"Seconds of silence before TCP probes a RESP connection. 0 turns probes off."},
		{"log_level", "info", live, func(c *Config) value { return level(&c.LogLevel) },
			"`debug`, `info`, `warn` or `error`."},
		{"log_format", LogText, fixed, func(c *Config) value { return choice(&c.LogFormat, LogText, LogJSON) },
			"`text` or `json`, on standard error."},
		{"shutdown_timeout_ms", "3000", live, func(c *Config) value { return duration(&c.ShutdownTimeout, ms, 0) },
			"How long a stopping server waits for its clients, and then for webhook attempts, before it abandons them."},
	}},
	{"Storage", []setting{
		{"dir", "./data", fixed, func(c *Config) value { return text(&c.Dir) },
			"The data directory. It is made if it is missing."},
		{"storage", StorageAOF, fixed, func(c *Config) value { return choice(&c.Storage, StorageAOF, StorageMemory, StorageJetStream) },
			"`aof` logs every write. `memory` writes no file and recovers nothing. `jetstream` keeps the log in NATS, for a cluster."},
		{"fsync", FsyncAlways, fixed, func(c *Config) value { return choice(&c.Fsync, FsyncAlways, FsyncEverysec) },
			"`always` syncs a write before its reply. With `everysec` a power cut can lose the last second."},
		{"compaction_min_size", "64mb", fixed, func(c *Config) value { return size(&c.CompactionMinSize, 0) },
			"A log smaller than this is not compacted automatically."},
		{"compaction_growth_percent", "100", fixed, func(c *Config) value { return count(&c.CompactionGrowthPercent, 0) },
			"Compact when the files exceed by this share both the last snapshot and the objects' present size. 0 leaves it to `AOFSHRINK`."},
	}},
	{"Cluster", []setting{
		{"nats_url", "", secret, func(c *Config) value { return text(&c.NATSURL) },
			"The NATS servers, with commas between, such as `nats://user:password@host:4222` or `tls://host`."},
		{"nats_replicas", "3", fixed, func(c *Config) value { return count(&c.NATSReplicas, 1) },
			"Copies of the log, the leader lease and the snapshots. It applies when they are created."},
		{"nats_credentials_file", "", fixed, func(c *Config) value { return text(&c.NATSCredentialsFile) },
			"A NATS `.creds` file."},
		{"nats_ca_file", "", fixed, func(c *Config) value { return text(&c.NATSCAFile) },
			"PEM authorities to trust for NATS, in place of the system's. With it, TLS is required."},
		{"nats_cert_file", "", fixed, func(c *Config) value { return text(&c.NATSCertFile) },
			"A PEM client certificate to show to NATS."},
		{"nats_key_file", "", fixed, func(c *Config) value { return text(&c.NATSKeyFile) },
			"The PEM private key of that certificate."},
		{"cluster_name", "latlng", fixed, func(c *Config) value { return text(&c.ClusterName) },
			"Nodes that share it form one database. Sentinel clients give it as the master's name."},
		{"cluster_advertise_addr", "", fixed, func(c *Config) value { return optional(&c.ClusterAdvertiseAddr, address(&c.ClusterAdvertiseAddr)) },
			"Where clients reach this node's RESP port. Unset, it is `listen`."},
		{"cluster_lease_ms", "3000", fixed, func(c *Config) value { return duration(&c.ClusterLease, ms, 300) },
			"How long the others wait for a silent leader."},
		{"cluster_timeout_ms", "10000", fixed, func(c *Config) value { return duration(&c.ClusterTimeout, ms, 1000) },
			"How long a leader holds its clients while NATS fails it, before it tells them that the outcome is unknown."},
		{"cluster_max_lag_ms", "10000", fixed, func(c *Config) value { return duration(&c.ClusterMaxLag, ms, 1) },
			"A follower that may be further behind than this refuses reads."},
	}},
	{"The ingest port", []setting{
		{"ingest_listen", "", fixed, func(c *Config) value { return optional(&c.IngestListen, address(&c.IngestListen)) },
			"Address of an HTTP port that only takes positions, and may face the internet. Empty turns it off."},
		{"ingest_tls_cert_file", "", reloads, func(c *Config) value { return text(&c.IngestTLSCertFile) },
			"A PEM certificate chain for that port alone, which then asks no client for a certificate. Unset, the port has the TLS of the others."},
		{"ingest_tls_key_file", "", reloads, func(c *Config) value { return text(&c.IngestTLSKeyFile) },
			"The PEM private key of that certificate."},
		{"ingest_max_connections", "4096", fixed, func(c *Config) value { return count(&c.IngestMaxConnections, 1) },
			"Open connections there. One more takes the place of one that has no request under way, or else gets a 503. It is lowered to fit the limit on open files."},
		{"ingest_max_body_size", "1mb", fixed, func(c *Config) value { return size(&c.IngestMaxBodySize, 1) },
			"The body of one request there."},
	}},
	{"The console", []setting{
		{"console_tile_url", "", secret, func(c *Config) value { return optional(&c.ConsoleTileURL, tileURL(&c.ConsoleTileURL)) },
			"Raster tiles for the map, such as `https://tiles.example.com/{z}/{x}/{y}.png`. Without it the console contacts no other host."},
		{"console_tile_attribution", "", fixed, func(c *Config) value { return text(&c.ConsoleTileAttribution) },
			"The credit that the tiles' provider asks for, as plain text."},
	}},
	{"Tile38's transports and other sites", []setting{
		{"http_transport", TransportAuto, live, func(c *Config) value { return autoOrBoolean(&c.HTTPTransport) },
			"Serve Tile38's HTTP, WebSocket and native protocol on the RESP port. `auto` does so while that port asks for a password."},
		{"http_500_errors", "no", live, func(c *Config) value { return boolean(&c.HTTP500Errors) },
			"Give a command that fails over that HTTP the status 500, not 200. Also set by `T38HTTP500ERRORS=1`."},
		{"http_allow_origins", "", live, func(c *Config) value { return origins(&c.HTTPAllowOrigins) },
			"Other sites whose pages may use the RESP and admin ports, such as `https://maps.example.com`. `*` is every site."},
	}},
	{"Access", []setting{
		{"requirepass", "", live | secret, func(c *Config) value { return text(&c.RequirePass) },
			"The admin's password on every port."},
		{"previous_requirepass", "", live | secret, func(c *Config) value { return text(&c.PreviousRequirePass) },
			"Accepted beside `requirepass`, while clients move to that."},
		{"admin_token", "", reloads | secret, func(c *Config) value { return text(&c.AdminToken) },
			"The admin's bearer token on the HTTP port. It does not guard the RESP port."},
		{"previous_admin_token", "", reloads | secret, func(c *Config) value { return text(&c.PreviousAdminToken) },
			"Accepted beside `admin_token`, while clients move to that."},
		{"users", "", reloads | secret, func(c *Config) value { return users(&c.Users) },
			"Named users, each with a password, a role and, optionally, a previous password, collections and an account."},
		{"protected_mode", "yes", live | hyphen, func(c *Config) value { return boolean(&c.ProtectedMode) },
			"Refuse to listen beyond loopback on a port that no credential guards."},
		{"read_only", "no", live, func(c *Config) value { return boolean(&c.ReadOnly) },
			"Refuse writes from clients. `READONLY` sets and saves it."},
		{"tls_cert_file", "", reloads, func(c *Config) value { return text(&c.TLSCertFile) },
			"A PEM certificate chain. With it, every port speaks only TLS."},
		{"tls_key_file", "", reloads, func(c *Config) value { return text(&c.TLSKeyFile) },
			"The PEM private key of that certificate."},
		{"tls_client_ca_file", "", reloads, func(c *Config) value { return text(&c.TLSClientCAFile) },
			"PEM authorities. With it, every client must show a certificate that one of them signed."},
	}},
	{"Webhooks", []setting{
		{"webhook_queue_path", "", fixed, func(c *Config) value { return text(&c.WebhookQueuePath) },
			"The queue's SQLite file. Unset, it is `latlng.webhooks.sqlite` in the data directory or, with memory storage, in memory."},
		{"webhook_timeout_ms", "5000", live, func(c *Config) value { return duration(&c.WebhookTimeout, ms, 1) },
			"Time allowed for one attempt."},
		{"webhook_concurrency_limit", "128", fixed, func(c *Config) value { return count(&c.WebhookConcurrencyLimit, 1) },
			"Geofence attempts in flight."},
		{"webhook_retry_count", "8", live, func(c *Config) value { return count(&c.WebhookRetryCount, 0) },
			"Retries after the first attempt, before a job becomes a dead letter."},
		{"webhook_retry_initial_backoff_ms", "200", live, func(c *Config) value { return duration(&c.WebhookRetryInitialBackoff, ms, 1) },
			"Wait before the first retry. It doubles each time, less up to 10% of jitter."},
		{"webhook_retry_max_backoff_ms", "30000", live, func(c *Config) value { return duration(&c.WebhookRetryMaxBackoff, ms, 1) },
			"The longest wait between retries."},
		{"webhook_hold_ms", "0", live, func(c *Config) value { return duration(&c.WebhookHold, ms, 0) },
			"How long a job waits out an endpoint that is down, without spending retries, unless its hook or subscription has a `HOLD`. A day is 86400000."},
		{"webhook_lease_ms", "30000", fixed, func(c *Config) value { return duration(&c.WebhookLease, ms, 1) },
			"An attempt that holds its job for longer is cancelled and counts as failed."},
		{"webhook_max_queue_depth", "10000000", fixed, func(c *Config) value { return count(&c.WebhookMaxQueueDepth, 1) },
			"Unresolved geofence jobs. Past it, a write that would add to a hook with a large backlog is refused; other hooks have a reserve."},
		{"webhook_max_dead_letters", "5000000", fixed, func(c *Config) value { return count(&c.WebhookMaxDeadLetters, 1) },
			"Dead letters in each lane. At this number the lane is full until some are redriven or purged."},
		{"webhook_max_response_size", "64kb", fixed, func(c *Config) value { return size(&c.WebhookMaxResponseSize, 1) },
			"How much of a receiver's reply is read."},
		{"webhook_success_count", "10000", fixed, func(c *Config) value { return count(&c.WebhookSuccessCount, 0) },
			"Delivered jobs kept for `JOBS` to show."},
		{"webhook_success_age_ms", "86400000", fixed, func(c *Config) value { return duration(&c.WebhookSuccessAge, ms, 1) },
			"How long a delivered job is kept."},
		{"webhook_ca_file", "", fixed, func(c *Config) value { return text(&c.WebhookCAFile) },
			"PEM authorities to trust for `https` endpoints, beside the system's."},
		{"webhook_cert_file", "", reloads, func(c *Config) value { return text(&c.WebhookCertFile) },
			"A PEM client certificate to show to `https` endpoints that ask for one."},
		{"webhook_key_file", "", reloads, func(c *Config) value { return text(&c.WebhookKeyFile) },
			"The PEM private key of that certificate."},
		{"webhook_proxy_url", "", secret, func(c *Config) value { return optional(&c.WebhookProxy, proxyURL(&c.WebhookProxy)) },
			"A proxy for all webhooks, such as `http://user:password@proxy:3128`. The denied networks still apply to the endpoints behind it."},
		{"webhook_deny_networks", joinNetworks(destination.DefaultDeny()), fixed, func(c *Config) value { return networks(&c.WebhookDenyNetworks) },
			"Networks that no webhook may dial. The default is the link-local ranges and clouds' metadata addresses."},
		{"webhook_allow_networks", "", fixed, func(c *Config) value { return networks(&c.WebhookAllowNetworks) },
			"Loopback and private networks that hooks made by users other than admins may dial."},
	}},
	{"Subscriptions", []setting{
		{"enable_api_event_queue", "no", live, func(c *Config) value { return boolean(&c.EnableAPIEventQueue) },
			"Publish changes to subscriptions. Also read from plain `ENABLE_API_EVENT_QUEUE`."},
		{"subscription_concurrency_limit", "64", fixed, func(c *Config) value { return count(&c.SubscriptionConcurrencyLimit, 1) },
			"Subscription attempts in flight."},
		{"subscription_max_queue_depth", "5000000", fixed, func(c *Config) value { return count(&c.SubscriptionMaxQueueDepth, 1) },
			"Unresolved subscription jobs. Past it an event is skipped and counted, and its write succeeds."},
		{"subscription_max_buffer", "128mb", fixed, func(c *Config) value { return size(&c.SubscriptionMaxBuffer, 1) },
			"Memory for subscription jobs on their way to the queue's file. Past it an event is skipped and counted, and its write succeeds."},
		{"event_owners", "", fixed, func(c *Config) value { return pairs(&c.EventOwners) },
			"How each type of event finds its account, as rules such as `object.*=actor`. The ways are `collection` (the default), `field:NAME`, `actor` and `none`. A later rule wins; a TOML table is read in order of name."},
	}},
	{"Limits", []setting{
		{"maxmemory", "", live, func(c *Config) value { return optional(&c.MaxMemory, size(&c.MaxMemory, 0)) },
			"While the heap, less the buffers of connections, is larger, writes that add data are refused. Empty or 0 is no limit."},
		{"max_client_buffers", "", live, func(c *Config) value { return optional(&c.MaxClientBuffers, size(&c.MaxClientBuffers, 1)) },
			"The buffers of all connections together, on all ports. Past it the worst offenders are closed. Unset, it is a quarter of `maxmemory` and at least 32mb or, without that, 1gb."},
		{"autogc", "0", live, func(c *Config) value { return duration(&c.AutoGC, time.Second, 0) },
			"Seconds between forced collections, which return free memory to the system. 0 leaves it to Go."},
		{"max_connections", "10000", fixed, func(c *Config) value { return count(&c.MaxConnections, 1) },
			"Open RESP connections. One more is told so and closed. It is lowered to fit the limit on open files."},
		{"auth_timeout_ms", "30000", fixed, func(c *Config) value { return duration(&c.AuthTimeout, ms, 1) },
			"Time allowed for a new RESP connection to finish its TLS handshake and, if the port is guarded, to authenticate."},
		{"max_request_size", "128mb", fixed, func(c *Config) value { return size(&c.MaxRequestSize, 1) },
			"One RESP command."},
		{"max_arguments", "1048576", fixed, func(c *Config) value { return count(&c.MaxArguments, 1) },
			"Words in one command."},
		{"max_reply_buffer", "512mb", fixed, func(c *Config) value { return size(&c.MaxReplyBuffer, 1) },
			"One reply, which is an error if it is larger. A client with more than this unread is disconnected once it reads nothing for ten seconds."},
		{"max_subscriber_buffer", "32mb", fixed, func(c *Config) value { return size(&c.MaxSubscriberBuffer, 1) },
			"Messages held for one subscriber. Past it the subscriber is disconnected and counted."},
		{"max_transaction_size", "256mb", fixed, func(c *Config) value { return size(&c.MaxTransactionSize, 1) },
			"Commands queued between `MULTI` and `EXEC`."},
		{"script_timeout_ms", "5000", fixed, func(c *Config) value { return duration(&c.ScriptTimeout, ms, 1) },
			"Time allowed for one Lua script."},
		{"script_max_memory", "256mb", fixed, func(c *Config) value { return size(&c.ScriptMaxMemory, 1) },
			"Memory allowed for one Lua script."},
		{"http_max_connections", "4096", fixed, func(c *Config) value { return count(&c.HTTPMaxConnections, 1) },
			"Open HTTP connections. One more gets a 503 and is closed. It is lowered in the same way."},
		{"http_max_body_size", "128mb", fixed, func(c *Config) value { return size(&c.HTTPMaxBodySize, 1) },
			"The body of one HTTP request."},
		{"http_header_timeout_ms", "10000", fixed, func(c *Config) value { return duration(&c.HTTPHeaderTimeout, ms, 1) },
			"Time allowed for the headers of an HTTP request."},
		{"http_body_timeout_ms", "60000", fixed, func(c *Config) value { return duration(&c.HTTPBodyTimeout, ms, 1) },
			"Time allowed for a whole HTTP request to arrive, and for a client to take each part of a reply."},
	}},
	{"Left over from Tile38", []setting{
		{"leaderauth", "", live | inert | secret, func(c *Config) value { return text(&c.leaderAuth) }, noEffect},
		{"logconfig", "", live | inert, func(c *Config) value { return text(&c.logConfig) }, noEffect},
		{"replica_priority", "", live | inert | hyphen, func(c *Config) value { return text(&c.replicaPriority) }, noEffect},
		{"replica_announce_ip", "", live | inert, func(c *Config) value { return text(&c.replicaAnnounceIP) }, noEffect},
		{"replica_announce_port", "0", live | inert, func(c *Config) value { return count(&c.replicaAnnouncePort, 0) }, noEffect},
	}},
}
