package cluster

import (
	"context"
)

// probesBeforeLeaving is how many probes in a row a NATS server may fail.
const probesBeforeLeaving = 3

// seekQuorum moves the connection off a NATS server that is cut off from the others. Such a server
// still answers pings, so the client library would stay with it for as long as the split lasts.
func (m *Member) seekQuorum() {
	for failures := 0; sleep(m.ctx, attemptTimeout/2); {
		suspect := failures > 0 || m.recentError() != nil
		if !suspect || !m.conn.IsConnected() || len(m.conn.Servers()) == 1 || m.reachesQuorum() {
			failures = 0
		} else if failures++; failures == probesBeforeLeaving && m.ctx.Err() == nil {
			m.config.Logger.Warn("trying another NATS server, since this one reaches no quorum", "server", m.conn.ConnectedAddr())
			_ = m.conn.ForceReconnect() // it fails only if the connection is closed
			failures = 0
		}
	}
}

// reachesQuorum asks what only the leader of the NATS servers answers.
func (m *Member) reachesQuorum() bool {
	ctx, cancel := context.WithTimeout(m.ctx, attemptTimeout)
	defer cancel()
	_, err := m.js.AccountInfo(ctx)
	return err == nil
}
