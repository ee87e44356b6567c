package tests

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"latlng/tests/harness"
)

// BenchmarkRestart times a start after SIGKILL, up to the first right answer, with 500,000 points
// that have made 1,000,000 moves. With TILE38_BIN set it times Tile38 too.
func BenchmarkRestart(b *testing.B) {
	b.Run("latlng", func(b *testing.B) {
		timeRestarts(b, harness.Binary(b, "latlng-server"), "--admin-listen", "127.0.0.1:0")
	})
	b.Run("tile38", func(b *testing.B) {
		binary := os.Getenv("TILE38_BIN")
		if binary == "" {
			b.Skip("set TILE38_BIN to the path of tile38-server")
		}
		timeRestarts(b, binary)
	})
}

func timeRestarts(b *testing.B, binary string, args ...string) {
	const points = 500_000
	addr := harness.FreeAddr(b)
	host, port, _ := net.SplitHostPort(addr)
	args = append(args, "-h", host, "-p", port, "-d", b.TempDir(), "-q")
	count := words("WITHIN fleet COUNT BOUNDS 33.4 -112.6 33.5 -112.5")
	start := func() (c *harness.Client, answer any, kill func()) {
		cmd := exec.CommandContext(b.Context(), binary, args...)
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		harness.Eventually(b, "the port to open", func() bool {
			conn, err := net.Dial("tcp", addr)
			return err == nil && conn.Close() == nil
		})
		c = harness.Dial(b, addr, nil)
		harness.Eventually(b, "an answer", func() bool {
			var err error
			answer, err = c.Try(count...)
			return err == nil
		})
		return c, answer, func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	}

	c, _, kill := start()
	random, lats, lons := rand.New(rand.NewPCG(1, 1)), make([]float64, points), make([]float64, points)
	sendMany(c, 3*points, func(i int) []any {
		if i < points {
			lats[i], lons[i] = 33+random.Float64(), -113+random.Float64()
		} else {
			const step = 0.00045 // 50 m
			i = random.IntN(points)
			lats[i], lons[i] = lats[i]+step*random.NormFloat64(), lons[i]+step*random.NormFloat64()
		}
		return []any{"SET", "fleet", "truck" + strconv.Itoa(i), "POINT", strconv.FormatFloat(lats[i], 'f', 6, 64), strconv.FormatFloat(lons[i], 'f', 6, 64)}
	})
	want := c.Do(count...)
	time.Sleep(2 * time.Second) // Tile38 may not have written everything yet
	for b.Loop() {
		b.StopTimer()
		kill()
		b.StartTimer()
		var got any
		if _, got, kill = start(); got != want {
			b.Fatalf("%v points are in the box, and %v were", got, want)
		}
	}
	kill()
}
