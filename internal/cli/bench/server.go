package bench

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	productLatlng = "latlng"
	productTile38 = "Tile38"

	connectTimeout = 10 * time.Second
	// replyTimeout only ends a hang: the compaction of a large server can take minutes.
	replyTimeout = 10 * time.Minute
)

// A Server is one to measure.
type Server struct {
	Addr           string      `json:"addr"`
	User, Password string      `json:"-"`
	TLS            *tls.Config `json:"-"` // nil for plain TCP
	// AdminAddr and Token are for the workloads that use the HTTP port.
	AdminAddr, Token string `json:"-"`

	// Identify sets these.
	Product string `json:"product"`
	Version string `json:"version"`
}

// Identify asks the server what it is.
func (s *Server) Identify(ctx context.Context) error {
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	text, err := redis.String(redis.DoContext(commander(conn), ctx, "INFO", "server"))
	if err != nil {
		return fmt.Errorf("INFO on %s: %w", s.Addr, err)
	}
	info := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	s.Product, s.Version = productTile38, cmp.Or(info["latlng_version"], info["tile38_version"])
	if info["latlng_version"] != "" {
		s.Product = productLatlng
	}
	if s.Version == "" {
		return fmt.Errorf("%s is neither latlng nor Tile38", s.Addr)
	}
	return nil
}

func (s *Server) connect(ctx context.Context, addr string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: connectTimeout}
	if s.TLS != nil {
		return (&tls.Dialer{NetDialer: dialer, Config: s.TLS}).DialContext(ctx, "tcp", addr)
	}
	return dialer.DialContext(ctx, "tcp", addr)
}

// dial connects and signs in.
func (s *Server) dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := s.connect(ctx, s.Addr)
	if err != nil || s.Password == "" {
		return conn, err
	}
	login := redis.Args{s.Password}
	if s.User != "" {
		login = redis.Args{s.User, s.Password}
	}
	if _, err := redis.DoContext(commander(conn), ctx, "AUTH", login...); err != nil {
		return nil, errors.Join(fmt.Errorf("sign in to %s: %w", s.Addr, err), conn.Close())
	}
	return conn, nil
}

// commander is for the commands whose cost to the client does not matter.
func commander(conn net.Conn) redis.Conn { return redis.NewConn(conn, replyTimeout, replyTimeout) }
