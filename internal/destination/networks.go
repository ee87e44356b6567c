package destination

import (
	"net/netip"
	"slices"
)

// Networks says which addresses a request may reach.
type Networks struct {
	Deny  []netip.Prefix // closed to every request
	Allow []netip.Prefix // internal networks that are open to restricted requests; Deny wins
}

// DefaultDeny lists the link-local ranges and the cloud metadata services outside them.
func DefaultDeny() []netip.Prefix {
	return []netip.Prefix{
		netip.MustParsePrefix("169.254.0.0/16"),
		netip.MustParsePrefix("fe80::/10"),
		netip.MustParsePrefix("100.100.100.200/32"), // Alibaba Cloud
		netip.MustParsePrefix("168.63.129.16/32"),   // Azure
		netip.MustParsePrefix("192.0.0.192/32"),     // Oracle Cloud
		netip.MustParsePrefix("fd00:ec2::/32"),      // AWS
		netip.MustParsePrefix("fd20:ce::254/128"),   // Google Cloud
	}
}

var (
	nat64 = netip.MustParsePrefix("64:ff9b::/96")

	// unrouted are the internal ranges that netip counts as global.
	unrouted = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("64:ff9b:1::/48"),
		netip.MustParsePrefix("fec0::/10"),
	}
)

// Permits reports whether a request may connect to addr.
func (n Networks) Permits(addr netip.Addr, restricted bool) bool {
	addr = addr.WithZone("").Unmap()
	reached := reachedBy(addr)
	if within(n.Deny, addr) || within(n.Deny, reached) {
		return false
	}
	internal := !reached.IsGlobalUnicast() || reached.IsPrivate() || within(unrouted, reached)
	return !restricted || !internal || within(n.Allow, reached)
}

// reachedBy returns the host that a connection to addr really reaches.
func reachedBy(addr netip.Addr) netip.Addr {
	switch {
	case addr == netip.IPv4Unspecified():
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case addr == netip.IPv6Unspecified():
		return netip.IPv6Loopback()
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return addr
}

func within(networks []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(networks, func(p netip.Prefix) bool { return p.Contains(addr) })
}
