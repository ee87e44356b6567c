package destination

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
)

// A Dialer makes the connections of either the restricted hooks or the others.
type Dialer struct {
	*Config
	Restricted bool
	// CloseIdle frees descriptors and ports when the process has run out.
	CloseIdle func()
}

// DialContext connects to an address outside the denied networks. It checks each address after it
// is resolved and before it is connected, so that no DNS answer can get round the check.
func (d Dialer) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	return d.connect(ctx, address, func(_, address string, _ syscall.RawConn) error {
		resolved, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return d.check(resolved.Addr())
	})
}

// DialProxy connects to the proxy. The operator chose it, so it may be in a denied network.
func (d Dialer) DialProxy(ctx context.Context, address string) (net.Conn, error) {
	return d.connect(ctx, address, nil)
}

// Resolve returns the addresses of a host that are outside the denied networks, at least one.
func (d Dialer) Resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	found, err := relieved(d, func() ([]netip.Addr, error) { return net.DefaultResolver.LookupNetIP(ctx, "ip", host) })
	var permitted []netip.Addr
	for _, addr := range found {
		if err = d.check(addr.Unmap()); err == nil {
			permitted = append(permitted, addr.Unmap())
		}
	}
	if len(permitted) == 0 {
		return nil, err
	}
	return permitted, nil
}

func (d Dialer) check(addr netip.Addr) error {
	if !d.Networks.Permits(addr, d.Restricted) {
		return fmt.Errorf("%s is in a denied network", addr)
	}
	return nil
}

func (d Dialer) connect(ctx context.Context, address string, control func(_, _ string, _ syscall.RawConn) error) (net.Conn, error) {
	dial := d.Dial
	if dial == nil {
		dial = (&net.Dialer{Control: control}).DialContext
	}
	return relieved(d, func() (net.Conn, error) { return dial(ctx, "tcp", address) })
}

// A shortageError says that the process is out of descriptors or ports.
type shortageError struct{ error }

func (e shortageError) Unwrap() error { return e.error }

// relieved runs a step that needs a socket. If none is to be had, it closes the idle connections
// and tries once more.
func relieved[T any](d Dialer, step func() (T, error)) (T, error) {
	result, err := step()
	if isShortage(err) && d.CloseIdle != nil {
		d.CloseIdle()
		result, err = step()
	}
	if isShortage(err) {
		err = shortageError{err}
	}
	return result, err
}

func isShortage(err error) bool {
	if err == nil {
		return false
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok { // it keeps only the text of its cause
		return slices.ContainsFunc(shortages, func(e syscall.Errno) bool { return strings.HasSuffix(lookup.Err, e.Error()) })
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	if op, ok := errors.AsType[*net.OpError](err); ok && errno == syscall.EADDRNOTAVAIL && op.Addr != nil {
		// A host without IPv6 gives this error too, and for ever. Connecting a UDP socket, which
		// sends nothing and needs no TCP port, tells the two apart.
		socket, err := net.Dial("udp", op.Addr.String())
		if err != nil {
			return false
		}
		socket.Close()
	}
	return slices.Contains(shortages, errno)
}
