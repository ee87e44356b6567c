package http

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"latlng/internal/destination"
)

// A connector opens the connections of either the restricted hooks or the others. The two share no
// TLS sessions, since a resumed session keeps the identity of the client certificate that began it.
type connector struct {
	dialer        destination.Dialer
	tls, proxyTLS *tls.Config
}

func newConnector(d destination.Dialer) connector {
	k := connector{d, &tls.Config{RootCAs: d.RootCAs, ClientSessionCache: tls.NewLRUClientSessionCache(0)}, &tls.Config{RootCAs: d.RootCAs}}
	if !d.Restricted {
		k.tls.GetClientCertificate = d.ClientCertificate
	}
	return k
}

func (k *connector) connect(ctx context.Context, to route, deadline time.Time) (*conn, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if k.dialer.Proxy == nil {
		socket, err := k.dialer.DialContext(ctx, "tcp", to.address)
		if err != nil {
			return nil, err
		}
		c := newConn(to, socket)
		return c, k.finish(ctx, c, c.socket)
	}

	// The proxy is given an address that was checked here. Given the name, it might resolve it to another.
	host, port, _ := net.SplitHostPort(to.address) // Parse joined them
	addrs, err := k.dialer.Resolve(ctx, host)
	for _, addr := range addrs {
		var c *conn
		if c, err = k.throughProxy(ctx, to, net.JoinHostPort(addr.String(), port)); err == nil {
			return c, nil
		}
	}
	return nil, err
}

func newConn(to route, c net.Conn) *conn {
	return &conn{route: to, socket: newSocket(c), close: func() { c.Close() }, opened: time.Now()}
}

// finish readies c, whose stream has reached the receiver. It closes c if it fails.
func (k *connector) finish(ctx context.Context, c *conn, stream net.Conn) (err error) {
	if c.route.secure {
		if stream, err = c.encrypt(ctx, stream, k.tls, c.route.address); err != nil {
			c.close()
			return err
		}
	}
	c.attach(stream)
	return nil
}

func (c *conn) encrypt(ctx context.Context, stream net.Conn, config *tls.Config, address string) (net.Conn, error) {
	config = config.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address)
	layer := &records{Conn: stream}
	c.layers = append(c.layers, layer)
	secured := tls.Client(layer, config)
	return secured, secured.HandshakeContext(ctx)
}

func (k *connector) throughProxy(ctx context.Context, to route, checked string) (*conn, error) {
	proxy := k.dialer.Proxy
	address, err := destination.Address(proxy, defaultPorts[proxy.Scheme])
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	socket, err := k.dialer.DialProxy(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	c := newConn(to, socket)
	var stream net.Conn = c.socket
	if proxy.Scheme == "https" {
		stream, err = c.encrypt(ctx, stream, k.proxyTLS, address)
	}
	// A proxy that forwards a request replaces its Host with the address that it was told to call.
	// So a plain request to a name needs a tunnel too, or it could reach the wrong virtual host.
	credentials := authorization("Proxy-Authorization", proxy.User)
	if _, notLiteral := netip.ParseAddrPort(to.address); notLiteral == nil && !to.secure {
		c.origin, c.proxyHeader = "http://"+checked, credentials
	} else if err == nil {
		err = c.tunnel(ctx, stream, checked, credentials)
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("proxy: %w", err)
	}
	return c, k.finish(ctx, c, stream)
}

func (c *conn) tunnel(ctx context.Context, stream net.Conn, address, credentials string) error {
	defer context.AfterFunc(ctx, c.close)()
	c.attach(stream)
	_, _ = fmt.Fprintf(stream, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n%s\r\n", address, credentials) // a failure shows in the reply
	response, err := c.readHead()                                                                    //nolint:bodyclose // what follows is the tunnel
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return err
	case response.StatusCode/100 != 2:
		return errors.New(statusText(response.StatusCode))
	case c.in.Buffered() > 0:
		return errEarly
	}
	return nil
}
