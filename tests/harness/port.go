package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// QuietAddr returns a free port below those that systems give to outgoing connections, so that it
// is still free when its server restarts.
func QuietAddr(tb testing.TB) string {
	for range 100 {
		addr := fmt.Sprint("127.0.0.1:", 10_000+rand.IntN(20_000))
		if listener, err := net.Listen("tcp", addr); err == nil && listener.Close() == nil {
			return addr
		}
	}
	tb.Fatal("found no free port")
	return ""
}
