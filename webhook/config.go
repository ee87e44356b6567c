package webhook

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"time"

	"latlng/aof"
	"latlng/internal/destination"
	"latlng/internal/storage/record"
)

// Config sets up an Outbox. Begin with DefaultConfig: a zero field means zero, not a default.
type Config struct {
	Log aof.Log

	// Path is the SQLite file; empty keeps the queue in memory. If the log has a history, whatever
	// is there is replaced. If it has none, the file stands in for it, and its jobs are resumed.
	Path string

	// CountLater keeps Open from reading the log, which over a network would hold up a takeover.
	// Until the jobs in it are counted, they take up none of a lane's depth.
	CountLater bool

	// Start, if set, keeps the outbox from sending or logging anything until it is closed. So Open can
	// count the jobs while the caller is still reading the log for itself.
	Start <-chan struct{}

	// The defaults of geofence hooks. Subscriptions have their own timeout and schedule.
	Timeout        time.Duration
	Retries        int // after the first attempt
	InitialBackoff time.Duration
	MaxBackoff     time.Duration

	// Hold is the default in both lanes for how long a job waits out its endpoint's failures.
	Hold time.Duration

	// Lease is the longest that any attempt may run, whatever its timeout.
	Lease time.Duration

	Geofence, Subscription LaneLimits

	// MaxConnections, if not 0, bounds the attempts in flight and the idle HTTP connections together.
	// The lanes' concurrency is lowered to fit.
	MaxConnections int

	// SubscriptionBuffer is how many bytes of subscription jobs may wait in memory for SQLite. At
	// that the lane has no room.
	SubscriptionBuffer int

	// The ledger keeps this many successes, for this long, in memory.
	KeepSuccesses    int
	KeepSuccessesFor time.Duration

	MaxReplyBytes int            // read of a receiver's reply
	DenyNetworks  []netip.Prefix // closed to every hook
	AllowNetworks []netip.Prefix // loopback or private networks that are open to restricted hooks
	RootCAs       *x509.CertPool // nil means the system's
	Proxy         *url.URL       // for HTTP endpoints; nil means none
	// ClientCertificate, if set, answers an endpoint that asks for a certificate.
	ClientCertificate func(*tls.CertificateRequestInfo) (*tls.Certificate, error)

	// Dial, if set, replaces the network, and with it the check of denied networks.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	// Publish, if set, serves the endpoints local://channel. It must not keep the body.
	Publish func(channel string, body []byte)

	// ObserveAttempt is told how long each attempt took, and ObserveDelivery how long each job took
	// from enqueue to success. Either may be nil; neither may block.
	ObserveAttempt, ObserveDelivery func(record.Lane, time.Duration)

	Logger *slog.Logger // nil is silent
}

// LaneLimits bound one lane. At Depth or DeadLetters the lane has no room, but for a reserve
// that Outbox.InReserve tells of. It never drops a job.
type LaneLimits struct {
	Concurrency int // attempts in flight
	Depth       int // unresolved jobs
	DeadLetters int
}

// DefaultConfig returns the default settings, with no Log.
func DefaultConfig() Config {
	return Config{
		Timeout:            5 * time.Second,
		Retries:            8,
		InitialBackoff:     200 * time.Millisecond,
		MaxBackoff:         30 * time.Second,
		Lease:              30 * time.Second,
		Geofence:           LaneLimits{Concurrency: 128, Depth: 10_000_000, DeadLetters: 5_000_000},
		Subscription:       LaneLimits{Concurrency: 64, Depth: 5_000_000, DeadLetters: 2_000_000},
		SubscriptionBuffer: 128 << 20,
		KeepSuccesses:      10_000,
		KeepSuccessesFor:   24 * time.Hour,
		MaxReplyBytes:      64 << 10,
		DenyNetworks:       destination.DefaultDeny(),
	}
}

func (c *Config) limits(l record.Lane) LaneLimits {
	if l == record.LaneSubscription {
		return c.Subscription
	}
	return c.Geofence
}

// fitConnections lowers the lanes' concurrency to two thirds of MaxConnections, and returns how many
// connections may stay idle.
func (c *Config) fitConnections() (idle int) {
	wanted := c.Geofence.Concurrency + c.Subscription.Concurrency
	if c.MaxConnections == 0 {
		return 2 * wanted
	}
	if allowed := c.MaxConnections * 2 / 3; wanted > allowed {
		c.Geofence.Concurrency = max(1, c.Geofence.Concurrency*allowed/wanted)
		c.Subscription.Concurrency = max(1, c.Subscription.Concurrency*allowed/wanted)
	}
	return min(2*wanted, max(0, c.MaxConnections-c.Geofence.Concurrency-c.Subscription.Concurrency))
}

func (c *Config) check() error {
	switch {
	case c.Log == nil:
		return errors.New("no log is given")
	case min(c.Timeout, c.Lease) <= 0:
		return errors.New("the timeout and the lease must be positive")
	case c.SubscriptionBuffer <= 0:
		return errors.New("the subscription buffer must be positive")
	case min(c.InitialBackoff, c.MaxBackoff, c.Hold, c.KeepSuccessesFor) < 0 || min(c.Retries, c.KeepSuccesses, c.MaxReplyBytes, c.MaxConnections) < 0:
		return errors.New("no setting may be negative")
	}
	for l := range record.Lane(record.Lanes) {
		if limits := c.limits(l); min(limits.Concurrency, limits.Depth, limits.DeadLetters) <= 0 {
			return fmt.Errorf("the limits of the %v lane must be positive", l)
		}
	}
	return nil
}
