package migrate

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"latlng/tests/harness"
)

// BenchmarkMillion takes turns at restarting a Tile38 that has a million points, and at migrating it from start to exit.
func BenchmarkMillion(b *testing.B) {
	for name, options := range map[string]list{"points": nil, "fields-and-expiry": {"FIELD", "speed", 42, "FIELD", "heading", 270, "EX", 86400}} {
		b.Run(name, func(b *testing.B) {
			from, random := startTile38(b), rand.New(rand.NewPCG(1, 2))
			degrees := func(least float64) string { return strconv.FormatFloat(least+random.Float64(), 'f', 6, 64) }
			for _, page := range random.Perm(1000) {
				for i := range 1000 {
					from.writer.Send(append(list{"SET", "fleet", "truck" + strconv.Itoa(i*1000+page), "POINT", degrees(33), degrees(-112)}, options...)...)
				}
				for range 1000 {
					from.writer.Receive()
				}
			}
			harness.Binary(b, "latlng")
			var restarting, migrating time.Duration
			for b.Loop() {
				from.kill()
				began := time.Now()
				from.start()
				restarting += time.Since(began)

				to := harness.Start(b)
				began = time.Now()
				to.Tool("migrate", "tile38", from.addr(), "--once").Succeeds("copied 1000000 objects")
				migrating += time.Since(began)
				to.Kill()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(restarting.Seconds()/float64(b.N), "s/restart")
			b.ReportMetric(migrating.Seconds()/float64(b.N), "s/migration")
		})
	}
}
