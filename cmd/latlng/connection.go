package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"
)

// The server refuses a LATLNG_ variable that is not one of its settings, so
// these have a prefix of their own and can share a shell with it.
const (
	envAddr     = "LATLNGCLI_ADDR"
	envUser     = "LATLNGCLI_USER"
	envPassword = "LATLNGCLI_PASSWORD"
)

const (
	defaultAddr    = "127.0.0.1:9851"
	connectTimeout = 10 * time.Second
)

// errNotLatLng is how dial fails on a server that answers but lacks latlng's commands, as Tile38 does.
var errNotLatLng = errors.New("the server is not latlng")

// connection holds the flags that say how to reach a server's RESP port.
type connection struct {
	addr, user, password      string
	tls                       bool
	caFile, certFile, keyFile string
	flagPrefix                string // of the TLS flags, where a command reaches two servers
}

// addConnectionFlags gives the flags to a command and its subcommands.
func addConnectionFlags(cmd *cobra.Command) *connection {
	c := new(connection)
	flags := cmd.PersistentFlags()
	// The environment is read later, or --help would print the password as a default.
	flags.StringVar(&c.addr, "addr", "", "the server's `host:port` (default $"+envAddr+", else "+defaultAddr+")")
	flags.StringVar(&c.user, "user", "", "sign in as this `name` (default $"+envUser+")")
	flags.StringVar(&c.password, "password", "", "sign in with this `secret` (default $"+envPassword+", which other users cannot see)")
	c.addTLSFlags(cmd, "connect")
	return c
}

// addTLSFlags takes the start of the help, such as "connect".
func (c *connection) addTLSFlags(cmd *cobra.Command, connect string) {
	flags, name := cmd.PersistentFlags(), c.flagPrefix+"tls"
	flags.BoolVar(&c.tls, name, false, connect+" by TLS; the other --"+name+" flags imply it")
	flags.StringVar(&c.caFile, name+"-ca", "", "trust the authorities in this PEM `file` instead of the system's")
	flags.StringVar(&c.certFile, name+"-cert", "", "present the client certificate in this PEM `file`")
	flags.StringVar(&c.keyFile, name+"-key", "", "the PEM `file` with the key of --"+name+"-cert")
	cmd.MarkFlagsRequiredTogether(name+"-cert", name+"-key")
}

func (c *connection) address() string { return cmp.Or(c.addr, os.Getenv(envAddr), defaultAddr) }

func (c *connection) credentials() (user, password string) {
	return cmp.Or(c.user, os.Getenv(envUser)), cmp.Or(c.password, os.Getenv(envPassword))
}

// dial connects and signs in. An error reply on the connection is a [redis.Error].
func (c *connection) dial(ctx context.Context) (redis.Conn, error) {
	user, password := c.credentials()
	if user != "" && password == "" {
		return nil, fmt.Errorf("user %q needs a password: set %s or give --password", user, envPassword)
	}
	config, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := redis.DialContext(ctx, "tcp", c.address(), redis.DialUsername(user), redis.DialPassword(password),
		redis.DialUseTLS(config != nil), redis.DialTLSConfig(config))
	if err == nil {
		// A missing password or a mismatch about TLS shows only in the first reply.
		if _, err = redis.DoContext(conn, ctx, "SELECT", 0); err != nil {
			conn.Close()
			if strings.HasPrefix(err.Error(), "ERR unknown command") {
				return nil, fmt.Errorf("connect to %s: %w", c.address(), errNotLatLng)
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w%s", c.address(), err, connectionHint(err, password != "", config != nil))
	}
	return conn, nil
}

func connectionHint(err error, hasPassword, hasTLS bool) string {
	_, refused := errors.AsType[redis.Error](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case refused && !hasPassword:
		return " (set " + envPassword + " or give --password)"
	case refused:
		return ""
	case untrusted:
		return " (name the authority with --tls-ca)"
	case hasTLS:
		return " (check --addr and the --tls flags)"
	}
	return " (check that --addr is the host:port of a running server's RESP port, and whether it needs --tls)"
}

// tlsConfig returns nil for a plain connection.
func (c *connection) tlsConfig() (*tls.Config, error) {
	if !c.tls && c.caFile == "" && c.certFile == "" {
		return nil, nil
	}
	config := new(tls.Config)
	if c.caFile != "" {
		pem, err := os.ReadFile(c.caFile)
		if err != nil {
			return nil, fmt.Errorf("--%stls-ca: %w", c.flagPrefix, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--%stls-ca: %s holds no PEM certificate", c.flagPrefix, c.caFile)
		}
	}
	if c.certFile != "" {
		pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
		if err != nil {
			return nil, fmt.Errorf("--%[1]stls-cert and --%[1]stls-key: %[2]w", c.flagPrefix, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
