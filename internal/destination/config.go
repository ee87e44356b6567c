package destination

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
)

// Config is what the operator sets for all destinations.
type Config struct {
	Networks Networks
	RootCAs  *x509.CertPool // nil means the system's
	Proxy    *url.URL       // an http:// or https:// proxy for webhooks; nil means none
	// ClientCertificate, if set, answers a webhook's receiver that asks for a certificate. It is the
	// server's own credential, so restricted hooks never offer it.
	ClientCertificate func(*tls.CertificateRequestInfo) (*tls.Certificate, error)

	MaxReply int // bytes read of an HTTP reply's body; a longer one costs its connection
	MaxIdle  int // HTTP connections kept, in all

	// Dial, if set, replaces the network, and with it the check of Networks.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Publish serves local://. It must not keep the body.
	Publish func(channel string, body []byte)
}
