package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"

	"latlng/internal/config"
)

// certificates are what the TLS files held when they were last read.
type certificates struct {
	server  *tls.Config     // of the RESP and admin ports; nil for plain TCP
	ingest  *tls.Config     // likewise, of the ingest port
	webhook tls.Certificate // empty if none is set, which is how TLS declines to show one
}

// currentCertificates is replaced by each reload. Connections that are open keep what they began with.
type currentCertificates = atomic.Pointer[certificates]

func readCertificates(c *config.Config) (_ *certificates, err error) {
	var found certificates
	if found.server, err = serverTLS(c); err != nil {
		return nil, err
	}
	if found.ingest = found.server; c.IngestTLSCertFile != "" {
		certificate, err := tls.LoadX509KeyPair(c.IngestTLSCertFile, c.IngestTLSKeyFile)
		if err != nil {
			return nil, fmt.Errorf("ingest_tls_cert_file and ingest_tls_key_file: %w", err)
		}
		found.ingest = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	if c.WebhookCertFile != "" {
		if found.webhook, err = tls.LoadX509KeyPair(c.WebhookCertFile, c.WebhookKeyFile); err != nil {
			return nil, fmt.Errorf("webhook_cert_file and webhook_key_file: %w", err)
		}
	}
	return &found, nil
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

// A tlsListener gives each connection the latest configuration. That has session keys of its own, so
// a client cannot resume a session that began under authorities which have since been removed.
type tlsListener struct {
	net.Listener
	latest func() *tls.Config
}

func (l tlsListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return tls.Server(conn, l.latest()), nil
}
