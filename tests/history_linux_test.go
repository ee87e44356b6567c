package tests

import (
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"latlng/aof"
	"latlng/internal/spatial/track"
	"latlng/internal/storage/logtest"
	"latlng/internal/storage/record"
	"latlng/tests/harness"
)

// BenchmarkHistoryRestart times a start with 100,000,000 fixes in its snapshot, up to the first answer, beside the
// time to read that file and checksum it: through one small buffer, and into memory. It is in the page cache throughout.
// With -short there are a hundredth as many.
func BenchmarkHistoryRestart(b *testing.B) {
	const reports = 10_000
	vehicles := 10_000
	if testing.Short() {
		vehicles /= 100
	}
	dir, addr, binary := b.TempDir(), harness.FreeAddr(b), harness.Binary(b, "latlng-server")
	snapshot := writeTracks(b, dir, vehicles, reports)
	b.Run("checksum", func(b *testing.B) {
		for buffer := make([]byte, 256<<10); b.Loop(); {
			f, err := os.Open(snapshot)
			logtest.Must(b, err)
			size, err := io.CopyBuffer(crc32.New(crc32.MakeTable(crc32.Castagnoli)), struct{ io.Reader }{f}, buffer)
			logtest.Must(b, err)
			logtest.Must(b, f.Close())
			b.SetBytes(size)
		}
	})
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			data, err := os.ReadFile(snapshot)
			logtest.Must(b, err)
			crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
			b.StopTimer()
			debug.FreeOSMemory() // a new process has to be given its memory too
			b.StartTimer()
		}
	})
	b.Run("restart", func(b *testing.B) {
		for b.Loop() {
			cmd := exec.CommandContext(b.Context(), binary, "--listen", addr, "--admin-listen", "", "-d", dir, "-q")
			logtest.Must(b, cmd.Start())
			harness.Eventually(b, "the port to open", func() bool {
				conn, err := net.Dial("tcp", addr)
				return err == nil && conn.Close() == nil
			})
			c := harness.Dial(b, addr, nil)
			harness.Eventually(b, "the first answer", func() bool {
				_, err := c.Try("HISTORY", "fleet")
				return err == nil
			})
			b.StopTimer()
			if history := c.Do("HISTORY", "fleet").([]any); history[5] != vehicles*reports {
				b.Fatalf("the history is %v, want %d fixes", history, vehicles*reports)
			}
			_, _ = cmd.Process.Kill(), cmd.Wait()
			b.StartTimer()
		}
	})
}

// writeTracks makes a database whose snapshot has the tracks of a fleet, and returns that file's path.
// Loading them through a server would take minutes.
func writeTracks(b *testing.B, dir string, vehicles, reports int) string {
	log, err := aof.Open(aof.Options{Dir: dir})
	logtest.Must(b, err)
	compaction, err := log.Compact()
	logtest.Must(b, err)
	compaction.Seal()
	var batch record.Batch
	var part track.Part
	key, random := []byte("fleet"), rand.New(rand.NewPCG(1, 1))
	batch.Add(&record.SetHistory{Key: key, Retention: 30 * 24 * time.Hour})
	for vehicle := range vehicles {
		h, id := track.NewHistory(), []byte("truck"+strconv.Itoa(vehicle))
		f, heading := track.Fix{Time: time.Now().Add(-7 * 24 * time.Hour).UnixMilli()}, 0.0
		for range reports {
			heading += random.NormFloat64() / 2
			sin, cos := math.Sincos(heading)
			step := 20_000 * random.Float64() // up to 220 m
			f = track.Fix{Time: f.Time + 9750 + random.Int64N(500), Lat: f.Lat + int32(step*cos), Lon: f.Lon + int32(step*sin)}
			h.Add(id, f)
		}
		h.Track(id, track.Always, 0).Store(&part, func() bool {
			batch.Add(&record.TrackChunks{Key: key, ID: id, Left: part.Left, Index: part.Index, Data: part.Data})
			return true
		})
		logtest.Must(b, compaction.Write(batch.Bytes()))
		batch.Truncate(0)
	}
	logtest.Must(b, compaction.Commit())
	logtest.Must(b, log.Close())
	paths, err := filepath.Glob(filepath.Join(dir, "*.snapshot"))
	logtest.Must(b, err)
	return paths[0]
}
