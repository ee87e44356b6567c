package destination

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
)

// TLS names the PEM files of a broker's connection. Each may be empty.
type TLS struct {
	CACert    string // replaces the server's roots
	Cert, Key string
}

// TLSConfig reads the files. Each connection does so, and therefore sees a renewed certificate.
func (l *Link) TLSConfig(t *TLS, address string) (*tls.Config, error) {
	config := &tls.Config{RootCAs: l.dialer.RootCAs}
	config.ServerName, _, _ = net.SplitHostPort(address)
	if t.CACert != "" {
		text, err := relieved(l.dialer, func() ([]byte, error) { return os.ReadFile(t.CACert) })
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no PEM certificate", t.CACert)
		}
	}
	if t.Cert != "" {
		pair, err := relieved(l.dialer, func() (tls.Certificate, error) { return tls.LoadX509KeyPair(t.Cert, t.Key) })
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
