package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"latlng/internal/config"
)

// ports are the listeners. Clients that connect before anything accepts wait in the kernel's backlog.
type ports struct {
	resp  net.Listener
	admin net.Listener // nil if the port is off
}

func openPorts(c *config.Config, secure *currentCertificates, logger *slog.Logger) (p ports, err error) {
	// The RESP server sets keepalive on each connection, from a live setting.
	if p.resp, err = listen(net.ListenConfig{KeepAlive: -1}, c.Listen, secure); err != nil {
		return p, fmt.Errorf("listen: %w", err)
	}
	if c.AdminListen == "" {
		return p, nil
	}
	if p.admin, err = listen(net.ListenConfig{}, c.AdminListen, secure); err != nil && c.AdminOptional {
		logger.Warn("starting without the admin port: give it an address with --admin-listen", "error", err)
	} else if err != nil {
		p.close()
		return p, fmt.Errorf("admin_listen: %w", err)
	}
	return p, nil
}

func listen(how net.ListenConfig, addr string, secure *currentCertificates) (net.Listener, error) {
	listener, err := how.Listen(context.Background(), "tcp", addr)
	if err != nil || secure.Load().server == nil {
		return listener, err
	}
	return tlsListener{listener, secure}, nil
}

func (p ports) close() {
	_ = p.resp.Close()
	if p.admin != nil {
		_ = p.admin.Close()
	}
}
