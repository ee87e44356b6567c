package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// attemptTimeout is how long a request to NATS may go unanswered before it is sent again.
	attemptTimeout = time.Second
	retryPause     = 50 * time.Millisecond
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Config says how to reach a cluster, and how to behave in it.
type Config struct {
	URL             string // of NATS servers, with commas between; may hold a password or a token
	CredentialsFile string // a NATS .creds file, or empty
	// PEM files, each of which may be empty. Any of them makes TLS a requirement.
	CAFile, CertFile, KeyFile string

	Name     string // nodes that share it form one database
	Replicas int    // of what has to be created in JetStream

	Address string        // where clients reach this node
	Lease   time.Duration // how long a silent leader is waited for
	// Timeout is how long NATS may fail a leader before it gives up.
	Timeout time.Duration
	MaxLag  time.Duration // beyond which a follower refuses reads

	Logger *slog.Logger
	// OnCommit, if set, is told how long JetStream took to acknowledge each group of batches.
	OnCommit func(time.Duration)
}

// A Cluster is a node's connection to NATS. It outlives the node's members.
type Cluster struct {
	config Config
	conn   *nats.Conn
	js     jetstream.JetStream
	began  time.Time
	peers  peers

	provisioning sync.Mutex
	store        *store // nil until provisioned

	mu         sync.Mutex
	lastErr    error // why the latest request to fail did so
	lastErrAt  instant
	lastLeader string
}

// An instant is a reading of the monotonic clock. It is never zero.
type instant = time.Duration

func (c *Cluster) now() instant { return time.Since(c.began) + 1 }

// Connect fails only for a fault in the settings. If NATS cannot be reached, it goes on trying.
func Connect(config Config) (*Cluster, error) {
	if !validName.MatchString(config.Name) {
		return nil, fmt.Errorf("the cluster's name %q is not 1 to 64 letters, digits, - and _", config.Name)
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	c := &Cluster{config: config, began: time.Now()}
	var err error
	if c.conn, err = nats.Connect(config.URL, c.options()...); err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", withoutURL(err))
	}
	if c.js, err = jetstream.New(c.conn); err == nil {
		_, err = c.conn.Subscribe(c.subject("peers"), c.onHeartbeat)
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return c, nil
}

func (c *Cluster) options() []nats.Option {
	logger := c.config.Logger
	options := []nats.Option{
		nats.Name("latlng " + c.config.Name + " " + c.config.Address),
		nats.NoEcho(),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(200 * time.Millisecond),
		nats.ReconnectBufSize(-1), // a request fails at once, where it would be sent late
		nats.PingInterval(attemptTimeout), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(3 * attemptTimeout),
		nats.NoCallbacksAfterClientClose(),
		nats.ReconnectHandler(func(conn *nats.Conn) { logger.Info("connected to NATS", "server", conn.ConnectedAddr()) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { logger.Warn("disconnected from NATS", "error", err) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.noteFailure(err) }),
	}
	if c.config.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(c.config.CredentialsFile))
	}
	if c.config.CAFile != "" {
		options = append(options, nats.RootCAs(c.config.CAFile))
	}
	if c.config.CertFile != "" {
		options = append(options, nats.ClientCert(c.config.CertFile, c.config.KeyFile))
	}
	return options
}

// withoutURL keeps the password in a malformed URL out of the log.
func withoutURL(err error) error {
	if malformed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("its URL is malformed: %w", malformed.Err)
	}
	return err
}

// Close hangs up. Close the member first.
func (c *Cluster) Close() { c.conn.Close() }

func (c *Cluster) subject(leaf string) string { return "latlng." + c.config.Name + "." + leaf }

// A final error ends retry at once.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// retry makes attempts of at most the given length until one succeeds, one is final, or ctx ends.
func (c *Cluster) retry(ctx context.Context, each time.Duration, attempt func(context.Context) error) error {
	var last error
	for {
		err := c.try(ctx, each, attempt)
		if _, isFinal := errors.AsType[final](err); err == nil || isFinal {
			return err
		}
		if last == nil || ctx.Err() == nil { // one that was cut short explains less
			last = err
		}
		if !sleep(ctx, retryPause) {
			return last
		}
	}
}

// retryWithTimeout is retry for at most the configured timeout.
func (c *Cluster) retryWithTimeout(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	return c.retry(ctx, attemptTimeout, attempt)
}

// try makes one attempt, and words and notes its failure.
func (c *Cluster) try(ctx context.Context, limit time.Duration, attempt func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := attempt(limited)
	if _, isFinal := errors.AsType[final](err); err == nil || isFinal {
		return err
	}
	if err = c.explain(err); ctx.Err() == nil {
		c.noteFailure(err)
	}
	return err
}

var (
	errUnreachable = errors.New("NATS is unreachable")
	errNoAnswer    = errors.New("JetStream does not answer, and may have lost its quorum")
)

func (c *Cluster) explain(err error) error {
	if !c.conn.IsConnected() {
		if cause := c.conn.LastError(); cause != nil {
			return fmt.Errorf("%w: %w", errUnreachable, cause)
		}
		return errUnreachable
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return fmt.Errorf("JetStream refuses: %s", refusal.Description)
	}
	for _, silence := range []error{context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse} {
		if errors.Is(err, silence) {
			return errNoAnswer
		}
	}
	return err
}

// lastErrTTL is how long a failure goes on explaining why there is no service.
const lastErrTTL = 3 * attemptTimeout

// noteFailure records a failure, and logs the first of a run.
func (c *Cluster) noteFailure(err error) {
	known := c.recentError() != nil
	c.mu.Lock()
	c.lastErr, c.lastErrAt = err, c.now()
	c.mu.Unlock()
	if !known {
		c.config.Logger.Warn("trouble with the cluster", "error", err)
	}
}

func (c *Cluster) recentError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.now()-c.lastErrAt > lastErrTTL {
		return nil
	}
	return c.lastErr
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
