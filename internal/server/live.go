package server

import (
	"sync"
	"time"

	"latlng/internal/config"
	"latlng/webhook"
)

// A retryPolicy is the outbox's live settings.
type retryPolicy struct {
	retries                                   int
	timeout, initialBackoff, maxBackoff, hold time.Duration
}

func retryPolicyOf(c *config.Config) retryPolicy {
	return retryPolicy{c.WebhookRetryCount, c.WebhookTimeout, c.WebhookRetryInitialBackoff, c.WebhookRetryMaxBackoff, c.WebhookHold}
}

func (p retryPolicy) applyTo(w *webhook.Config) {
	w.Retries, w.Timeout, w.InitialBackoff, w.MaxBackoff, w.Hold = p.retries, p.timeout, p.initialBackoff, p.maxBackoff, p.hold
}

// liveSettings hands the settings that can change to an instance's parts.
type liveSettings struct {
	in *instance

	mu      sync.Mutex
	applied *config.Config // nil at first
	policy  retryPolicy    // that the outbox has, or will open with
}

// apply is called after each change of the settings.
func (l *liveSettings) apply(c *config.Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	in, before := l.in, l.applied
	l.applied = c
	in.engine.SetPublishing(c.EnableAPIEventQueue)
	in.commands.RESP().SetKeepAlive(c.Keepalive)
	in.buffers.SetLimit(c.ClientBuffers())
	if before != nil && before.Reloads != c.Reloads {
		in.commands.SignOut(c.Access)
		in.handler.SignOut(c.Access)
	}
	l.reconfigureOutbox()
	if before == nil || before.Reloads != c.Reloads || before.EnableAPIEventQueue != c.EnableAPIEventQueue {
		l.warnOfSilentSubscriptions()
	}
}

// promoted catches up with what a follower has no use for, since it publishes nothing.
func (l *liveSettings) promoted() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.warnOfSilentSubscriptions()
}

func (l *liveSettings) reconfigureOutbox() {
	// This waits for the engine and the outbox, which a change of another setting should not.
	wanted := retryPolicyOf(l.applied)
	if wanted == l.policy {
		return
	}
	if err := l.in.engine.ReconfigureOutbox(wanted.applyTo); err != nil {
		l.in.logger.Warn("the webhook settings have not reached the queue; set them again, or reload", "error", err)
		return
	}
	l.policy = wanted
}

// warnOfSilentSubscriptions matters most after a restore, since a backup has the subscriptions but no settings.
func (l *liveSettings) warnOfSilentSubscriptions() {
	if l.applied.EnableAPIEventQueue {
		return
	}
	if n := l.in.engine.Stats().Subscriptions; n > 0 {
		l.in.logger.Warn("subscriptions exist, but get no events while enable_api_event_queue is off", "subscriptions", n)
	}
}
