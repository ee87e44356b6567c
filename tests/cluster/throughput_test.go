package cluster

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"latlng/tests/harness"
	"latlng/tests/natstest"
)

// BenchmarkAgainstFileLog gives the same pipelined writes to a single node that syncs every write,
// and to a cluster's leader. They take turns, so that noise falls on both.
func BenchmarkAgainstFileLog(b *testing.B) {
	const turns, turn = 4, 750 * time.Millisecond
	alone := harness.Start(b)
	leader := &node{Server: harness.Start(b, "--storage", "jetstream", "--nats-url", natstest.Start(b, 3).URL())}
	harness.Eventually(b, "a leader", leader.leads)
	for _, shape := range []struct{ conns, depth int }{{16, 64}, {50, 100}, {1, 1000}} {
		b.Run(fmt.Sprintf("conns=%d/depth=%d", shape.conns, shape.depth), func(b *testing.B) {
			var file, stream, rounds float64
			for b.Loop() {
				for range turns {
					file += writeRate(b, alone.Addr, shape.conns, shape.depth, turn)
					stream += writeRate(b, leader.Addr, shape.conns, shape.depth, turn)
					rounds++
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(file/rounds, "file-writes/s")
			b.ReportMetric(stream/rounds, "jetstream-writes/s")
			b.ReportMetric(stream/file, "ratio")
		})
	}
}

func writeRate(b *testing.B, addr string, conns, depth int, length time.Duration) float64 {
	var clients sync.WaitGroup
	var writes atomic.Int64
	began := time.Now()
	for client := range conns {
		clients.Go(func() {
			n, err := pipeline(addr, client, depth, began.Add(length))
			if writes.Add(int64(n)); err != nil {
				b.Error(err)
			}
		})
	}
	clients.Wait()
	return float64(writes.Load()) / time.Since(began).Seconds()
}

// pipeline moves one client's objects back and forth until a time, and counts the acknowledgements.
func pipeline(addr string, client, depth int, until time.Time) (writes int, err error) {
	var requests [2]bytes.Buffer
	for i := range 2 * depth {
		words := []string{"SET", "fleet", fmt.Sprint(client, "-", i/2), "POINT", fmt.Sprintf("%.6f", 50+rand.Float64()), fmt.Sprintf("%.6f", rand.Float64())}
		fmt.Fprintf(&requests[i%2], "*%d\r\n", len(words))
		for _, word := range words {
			fmt.Fprintf(&requests[i%2], "$%d\r\n%s\r\n", len(word), word)
		}
	}
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(until.Add(harness.Patience)); err != nil {
		return 0, err
	}
	want := bytes.Repeat([]byte("+OK\r\n"), depth)
	for got, turn := make([]byte, len(want)), 0; time.Now().Before(until); turn++ {
		if _, err := conn.Write(requests[turn%2].Bytes()); err != nil {
			return writes, err
		}
		if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, want) {
			return writes, fmt.Errorf("got %.200q: %w", got, err)
		}
		writes += depth
	}
	return writes, nil
}
