// Package config is the one table of the server's settings.
//
// A setting has one name: webhook_timeout_ms in a TOML file and in CONFIG,
// LATLNG_WEBHOOK_TIMEOUT_MS in the environment and --webhook-timeout-ms as a flag.
// Every source is turned into text and goes through that setting's one parser.
// [Load] gives a [Store], which publishes immutable [Config] values: a reader
// pays one atomic load, and CONFIG SET or a reload swaps in a changed copy.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"latlng/internal/access"
	"latlng/internal/site"
)

// The values of the settings that are a choice.
const (
	StorageAOF       = "aof"
	StorageMemory    = "memory"
	StorageJetStream = "jetstream"
	FsyncAlways      = "always"
	FsyncEverysec    = "everysec"
	LogText          = "text"
	LogJSON          = "json"
	TransportAuto    = "auto"
	TransportYes     = "yes"
)

const maxReplicas = 5

// Config is the value of every setting; the table in settings.go describes each. Sizes are bytes.
// One that a [Store] has published is never modified.
type Config struct {
	Listen      string
	AdminListen string // empty: no HTTP port
	Keepalive   time.Duration
	LogLevel    slog.Level
	LogFormat   string

	IngestListen         string // empty: no ingest port
	IngestTLSCertFile    string
	IngestTLSKeyFile     string
	IngestMaxConnections int
	IngestMaxBodySize    int64

	Dir                     string
	Storage                 string
	Fsync                   string
	CompactionMinSize       int64
	CompactionGrowthPercent int // 0: compact only on demand

	NATSURL              string
	NATSReplicas         int
	NATSCredentialsFile  string
	NATSCAFile           string
	NATSCertFile         string
	NATSKeyFile          string
	ClusterName          string
	ClusterAdvertiseAddr string // empty: the address that Listen was bound to
	ClusterLease         time.Duration
	ClusterTimeout       time.Duration
	ClusterMaxLag        time.Duration

	ConsoleTileURL         string // empty: a map without tiles
	ConsoleTileAttribution string

	HTTPTransport    string
	HTTP500Errors    bool
	HTTPAllowOrigins site.Origins

	RequirePass         string
	PreviousRequirePass string
	AdminToken          string
	PreviousAdminToken  string
	Users               []access.Login
	ProtectedMode       bool
	ReadOnly            bool
	TLSCertFile         string
	TLSKeyFile          string
	TLSClientCAFile     string

	WebhookQueuePath           string
	WebhookTimeout             time.Duration
	WebhookConcurrencyLimit    int
	WebhookRetryCount          int
	WebhookRetryInitialBackoff time.Duration
	WebhookRetryMaxBackoff     time.Duration
	WebhookHold                time.Duration
	WebhookLease               time.Duration
	WebhookMaxQueueDepth       int
	WebhookMaxDeadLetters      int
	WebhookMaxResponseSize     int
	WebhookSuccessCount        int
	WebhookSuccessAge          time.Duration
	WebhookCAFile              string
	WebhookCertFile            string
	WebhookKeyFile             string
	WebhookProxy               *url.URL // nil: none
	WebhookDenyNetworks        []netip.Prefix
	WebhookAllowNetworks       []netip.Prefix

	EnableAPIEventQueue          bool
	SubscriptionConcurrencyLimit int
	SubscriptionMaxQueueDepth    int
	SubscriptionMaxBuffer        int
	EventOwners                  []string // pattern=strategy; the catalogue of events checks both

	MaxMemory           int64 // 0: no limit
	MaxClientBuffers    int64 // 0: ClientBuffers derives it
	MaxConnections      int
	MaxRequestSize      int
	MaxArguments        int
	MaxReplyBuffer      int
	MaxSubscriberBuffer int
	MaxTransactionSize  int
	ScriptTimeout       time.Duration
	AuthTimeout         time.Duration
	ScriptMaxMemory     int
	HTTPMaxConnections  int
	HTTPMaxBodySize     int64
	HTTPHeaderTimeout   time.Duration
	HTTPBodyTimeout     time.Duration
	ShutdownTimeout     time.Duration
	AutoGC              time.Duration

	// AdminOptional lets the server start although its admin port is taken. It is set when -p moves
	// the RESP port and nobody chose AdminListen, which is how several Tile38s share a host.
	AdminOptional bool

	// Reloads counts the reloads that have succeeded, so that a watcher can tell one from CONFIG SET.
	Reloads int

	// Access is derived from the credentials.
	Access *access.Policy

	// Tile38's settings that have no meaning here.
	leaderAuth, logConfig, replicaPriority, replicaAnnounceIP string
	replicaAnnouncePort                                       int
}

// Default gives every setting its default.
func Default() Config {
	var c Config
	for _, s := range settings {
		if err := s.field(&c).parse(s.fallback); err != nil {
			panic(fmt.Sprintf("config: default of %s: %v", s.name, err))
		}
	}
	return c
}

// ClientBuffers is the budget for the buffers of all connections.
func (c *Config) ClientBuffers() int64 {
	if c.MaxMemory == 0 {
		return cmp.Or(c.MaxClientBuffers, 1<<30)
	}
	return cmp.Or(c.MaxClientBuffers, max(c.MaxMemory/4, 32<<20))
}

// ServesTransports reports whether the RESP port also speaks Tile38's HTTP, WebSocket and native protocol.
func (c *Config) ServesTransports() bool {
	return c.HTTPTransport == TransportYes || c.HTTPTransport == TransportAuto && c.Access.Guards(access.RESP)
}

// complete checks the settings against each other, and derives Access.
func (c *Config) complete() (err error) {
	c.Access, err = access.NewPolicy(access.Credentials{
		Password: c.RequirePass, PreviousPassword: c.PreviousRequirePass,
		AdminToken: c.AdminToken, PreviousAdminToken: c.PreviousAdminToken, Logins: c.Users,
	})
	switch {
	case err != nil:
		return fmt.Errorf("users: %w", err)
	case c.PreviousRequirePass != "" && c.RequirePass == "":
		return errors.New("previous_requirepass needs requirepass")
	case c.PreviousAdminToken != "" && c.AdminToken == "":
		return errors.New("previous_admin_token needs admin_token")
	case c.Dir == "":
		return errors.New("dir is empty")
	case (c.TLSCertFile == "") != (c.TLSKeyFile == ""):
		return errors.New("tls_cert_file and tls_key_file must be set together")
	case c.TLSClientCAFile != "" && c.TLSCertFile == "":
		return errors.New("tls_client_ca_file needs tls_cert_file and tls_key_file")
	case (c.WebhookCertFile == "") != (c.WebhookKeyFile == ""):
		return errors.New("webhook_cert_file and webhook_key_file must be set together")
	case c.exposes(access.RESP, c.Listen):
		return fmt.Errorf("listen %s is beyond loopback and has no credential: set requirepass or users, or turn protected_mode off", c.Listen)
	case c.AdminListen != "" && c.exposes(access.HTTP, c.AdminListen):
		return fmt.Errorf("admin_listen %s is beyond loopback and has no credential: set admin_token, requirepass or users, or turn protected_mode off", c.AdminListen)
	}
	return cmp.Or(c.checkIngest(), c.checkCluster())
}

func (c *Config) checkIngest() error {
	switch {
	case (c.IngestTLSCertFile == "") != (c.IngestTLSKeyFile == ""):
		return errors.New("ingest_tls_cert_file and ingest_tls_key_file must be set together")
	case c.IngestListen != "" && c.exposes(access.HTTP, c.IngestListen):
		return fmt.Errorf("ingest_listen %s is beyond loopback and has no credential: add a user whose role is report, or turn protected_mode off", c.IngestListen)
	}
	return nil
}

func (c *Config) checkCluster() error {
	clustered, advertised := c.Storage == StorageJetStream, cmp.Or(c.ClusterAdvertiseAddr, c.Listen)
	host, port, _ := net.SplitHostPort(advertised)
	ip, _ := netip.ParseAddr(host)
	switch {
	case clustered != (c.NATSURL != ""):
		return errors.New(`nats_url and storage = "jetstream" must be set together`)
	case !clustered:
		return nil
	case (c.NATSCertFile == "") != (c.NATSKeyFile == ""):
		return errors.New("nats_cert_file and nats_key_file must be set together")
	case c.NATSReplicas > maxReplicas:
		return fmt.Errorf("nats_replicas is %d, and JetStream allows at most %d", c.NATSReplicas, maxReplicas)
	case host == "" || ip.IsUnspecified() || port == "0" && c.ClusterAdvertiseAddr != "":
		return fmt.Errorf("clients cannot be sent to %s: set cluster_advertise_addr to where they reach this node", advertised)
	case c.ClusterMaxLag < c.ClusterLease/3:
		return errors.New("cluster_max_lag_ms must be at least a third of cluster_lease_ms, since followers learn their lag from its renewals")
	}
	return nil
}

// exposes reports whether protected mode forbids the port to listen at addr.
// No name but localhost counts as loopback, since what a name resolves to can change.
func (c *Config) exposes(port access.Port, addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	ip, _ := netip.ParseAddr(host)
	return c.ProtectedMode && !c.Access.Guards(port) && !ip.IsLoopback() && !strings.EqualFold(host, "localhost")
}
