package server

import (
	"crypto/x509"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"

	"latlng/aof"
	"latlng/hooks"
	"latlng/internal/config"
	"latlng/internal/engine"
	"latlng/internal/server/metrics"
	"latlng/internal/storage/vfs"
	"latlng/webhook"
)

const queueFile = "latlng.webhooks.sqlite"

func openLog(c *config.Config, disk vfs.FS, meters *metrics.Metrics, logger *slog.Logger) (aof.Log, error) {
	if c.Storage == config.StorageMemory {
		return aof.NewMemory(), nil
	}
	options := aof.Options{Dir: c.Dir, FS: disk, Logger: logger, OnSync: meters.ObserveSync}
	if c.Fsync == config.FsyncEverysec {
		options.Sync = aof.SyncEverySecond
	}
	return aof.Open(options)
}

// engineConfig leaves the log and the publisher to be filled in.
func engineConfig(c *config.Config, meters *metrics.Metrics, logger *slog.Logger) (engine.Config, error) {
	owners, err := hooks.ParseOwners(c.EventOwners)
	if err != nil {
		return engine.Config{}, fmt.Errorf("event_owners: %w", err)
	}
	outbox, err := outboxConfig(c, meters, logger)
	return engine.Config{
		Outbox:          outbox,
		Owners:          owners,
		Publishing:      c.EnableAPIEventQueue,
		CompactMinBytes: c.CompactionMinSize,
		CompactPercent:  c.CompactionGrowthPercent,
		Compacted:       debug.FreeOSMemory,
		Logger:          logger,
	}, err
}

func outboxConfig(c *config.Config, meters *metrics.Metrics, logger *slog.Logger) (webhook.Config, error) {
	w := webhook.DefaultConfig()
	if w.Path = c.WebhookQueuePath; w.Path == "" && c.Storage != config.StorageMemory {
		w.Path = filepath.Join(c.Dir, queueFile)
	}
	w.Lease = c.WebhookLease
	retryPolicyOf(c).applyTo(&w)
	w.Geofence = webhook.LaneLimits{Concurrency: c.WebhookConcurrencyLimit, Depth: c.WebhookMaxQueueDepth, DeadLetters: c.WebhookMaxDeadLetters}
	w.Subscription = webhook.LaneLimits{Concurrency: c.SubscriptionConcurrencyLimit, Depth: c.SubscriptionMaxQueueDepth, DeadLetters: c.WebhookMaxDeadLetters}
	w.KeepSuccesses, w.KeepSuccessesFor = c.WebhookSuccessCount, c.WebhookSuccessAge
	w.SubscriptionBuffer = c.SubscriptionMaxBuffer
	w.MaxReplyBytes = c.WebhookMaxResponseSize
	w.DenyNetworks, w.AllowNetworks = c.WebhookDenyNetworks, c.WebhookAllowNetworks
	w.ObserveAttempt, w.ObserveDelivery = meters.ObserveAttempt, meters.ObserveDelivery
	w.Proxy, w.Logger = c.WebhookProxy, logger
	if c.WebhookCAFile == "" {
		return w, nil
	}
	var err error
	if w.RootCAs, err = x509.SystemCertPool(); err == nil {
		err = addAuthorities(w.RootCAs, c.WebhookCAFile)
	}
	if err != nil {
		return w, fmt.Errorf("webhook_ca_file: %w", err)
	}
	return w, nil
}
