package destination

import (
	"net/netip"
	"strings"
	"testing"
)

func TestPermits(t *testing.T) {
	n := Networks{Deny: DefaultDeny(), Allow: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("169.254.0.0/16")}}
	for want, addresses := range map[[2]bool]string{ // for an ordinary request, and for a restricted one
		{false, false}: "169.254.169.254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe fe80::1 fe80::1%eth0 fd00:ec2::254 100.100.100.200 168.63.129.16",
		{true, false}:  "127.0.0.1 ::1 0.0.0.0 :: ::ffff:127.0.0.1 10.2.0.1 172.16.0.1 192.168.1.1 100.64.0.1 fd12::1 224.0.0.1",
		{true, true}:   "10.1.2.3 203.0.113.7 2001:db8::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			addr := netip.MustParseAddr(text)
			if got := [2]bool{n.Permits(addr, false), n.Permits(addr, true)}; got != want {
				t.Errorf("%s: %v, want %v", text, got, want)
			}
		}
	}
}
