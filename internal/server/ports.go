package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"

	"latlng/internal/config"
)

// ports are the listeners. Clients that connect before anything accepts wait in the kernel's backlog.
type ports struct {
	resp   net.Listener
	admin  net.Listener // nil if the port is off
	ingest net.Listener // likewise
}

func openPorts(c *config.Config, current *currentCertificates, logger *slog.Logger) (p ports, err error) {
	secure := func() *tls.Config { return current.Load().server }
	// The RESP server sets keepalive on each connection, from a live setting.
	if p.resp, err = listen(net.ListenConfig{KeepAlive: -1}, c.Listen, secure); err != nil {
		return p, fmt.Errorf("listen: %w", err)
	}
	if c.IngestListen != "" {
		if p.ingest, err = listen(net.ListenConfig{}, c.IngestListen, func() *tls.Config { return current.Load().ingest }); err != nil {
			p.close()
			return p, fmt.Errorf("ingest_listen: %w", err)
		}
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

func listen(how net.ListenConfig, addr string, secure func() *tls.Config) (net.Listener, error) {
	listener, err := how.Listen(context.Background(), "tcp", addr)
	if err != nil || secure() == nil {
		return listener, err
	}
	return tlsListener{listener, secure}, nil
}

func (p ports) close() {
	for _, port := range []net.Listener{p.resp, p.admin, p.ingest} {
		if port != nil {
			_ = port.Close()
		}
	}
}
