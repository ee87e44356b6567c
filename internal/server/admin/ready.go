package admin

import "net/http"

// These routes take no credential, so they give no reason: that could name another machine.

func serveReadyForWrites(x *exchange) error {
	if member := x.handler.config.Commands.Member(); member != nil && member.Leads() != nil {
		return &failure{status: http.StatusServiceUnavailable, text: "this node does not lead"}
	}
	return serveHealth(x)
}

func serveReadyForReads(x *exchange) error {
	if member := x.handler.config.Commands.Member(); member != nil && !member.Status().Readable {
		return &failure{status: http.StatusServiceUnavailable, text: "this node cannot vouch for its data"}
	}
	return serveHealth(x)
}
