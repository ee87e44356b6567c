package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"

	"latlng/internal/config"
)

// ports are the listeners. Clients that connect before anything accepts wait in the kernel's backlog.
type ports struct {
	resp  net.Listener
	admin net.Listener // nil if the port is off
}

func openPorts(c *config.Config, logger *slog.Logger) (p ports, err error) {
	secure, err := serverTLS(c)
	if err != nil {
		return p, err
	}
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

func listen(how net.ListenConfig, addr string, secure *tls.Config) (net.Listener, error) {
	listener, err := how.Listen(context.Background(), "tcp", addr)
	if err != nil || secure == nil {
		return listener, err
	}
	return tls.NewListener(listener, secure), nil
}

func (p ports) close() {
	_ = p.resp.Close()
	if p.admin != nil {
		_ = p.admin.Close()
	}
}

// serverTLS returns nil for plain TCP.
func serverTLS(c *config.Config) (*tls.Config, error) {
	if c.TLSCertFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(c.TLSCertFile, c.TLSKeyFile)
	if err != nil {
		return nil, fmt.Errorf("tls_cert_file and tls_key_file: %w", err)
	}
	secure := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	if c.TLSClientCAFile != "" {
		secure.ClientAuth, secure.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if err := addAuthorities(secure.ClientCAs, c.TLSClientCAFile); err != nil {
			return nil, fmt.Errorf("tls_client_ca_file: %w", err)
		}
	}
	return secure, nil
}

func addAuthorities(pool *x509.CertPool, path string) error {
	data, err := os.ReadFile(path)
	if err == nil && !pool.AppendCertsFromPEM(data) {
		return errors.New(path + " holds no PEM certificate")
	}
	return err
}
