package engine

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"latlng/aof"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/vfs/crashfs"
)

// persist runs a write as a front end does, and counts its holds of the lock.
func (f *fixture) persist(write func(*Tx) error) (tries int, err error) {
	var prepared Prepared
	defer prepared.Reset()
	for {
		tries++
		err = f.try(func(tx *Tx) error { tx.Use(&prepared); return write(tx) })
		delay, delayed := errors.AsType[*Delay](err)
		if !delayed {
			return tries, err
		}
		f.check(f.Await(delay, time.Time{}))
	}
}

func ring(vertices int, radius float64) string {
	positions := make([]string, vertices+1)
	for i := range positions {
		sin, cos := math.Sincos(2 * math.Pi * float64(i%vertices) / float64(vertices))
		positions[i] = fmt.Sprintf("[%.6f,%.6f]", radius*cos, radius*sin)
	}
	return `{"type":"Polygon","coordinates":[[` + strings.Join(positions, ",") + `]]}`
}

func (f *fixture) island(vertices int, radius float64) *Set {
	g, err := geo.Parse([]byte(ring(vertices, radius)))
	f.check(err)
	return &Set{Key: []byte("plots"), ID: []byte("island"), Value: Value{Geometry: g}}
}

func TestLargeShapesAreComparedAndWrittenOutWithoutTheLock(t *testing.T) {
	f := newFixture(t, nil)
	fence := func(radius float64) {
		f.define(channel("land", "WITHIN plots DETECT enter,exit OBJECT "+ring(2000, radius)))
	}
	fence(10)
	for _, c := range []struct {
		set    *Set
		tries  int
		events []string
	}{
		{f.island(8, 1), 1, []string{"land set enter island"}},
		{f.island(2000, 11), 2, []string{"land set exit island"}},
		{f.island(8000, 9), 2, []string{"land set enter island"}},
		{f.island(8, 12), 2, []string{"land set exit island"}}, // the old shape is large
	} {
		tries, err := f.persist(func(tx *Tx) error { return tx.Set(c.set) })
		if f.expect(c.events...); err != nil || tries != c.tries || c.set.Geometry.HasJSON() {
			t.Errorf("%d positions took %d holds, want %d: %v", c.set.Geometry.NumPoints(), tries, c.tries, err)
		}
	}

	// An answer about a fence that has since been redrawn is not used, and redrawing cannot starve a write.
	set := f.island(2000, 11)
	var prepared Prepared
	for try := 0; ; try++ {
		fence([]float64{11.5, 10}[min(try, 1)] + float64(try)/100)
		delay, delayed := errors.AsType[*Delay](f.try(func(tx *Tx) error { tx.Use(&prepared); return tx.Set(set) }))
		if delayed != (try < maxRounds) {
			t.Fatalf("try %d: delayed is %v", try, delayed)
		} else if !delayed {
			break
		}
		f.check(f.Await(delay, time.Time{}))
	}
	f.expect()
}

// A stuckDisk is a log that is never ready until it is told to be.
type stuckDisk struct {
	aof.Log
	ready chan struct{}
}

func (stuckDisk) Full() bool       { return false }
func (d stuckDisk) AwaitReady(int) { <-d.ready }
func (d stuckDisk) Ready(int) bool {
	select {
	case <-d.ready:
		return true
	default:
		return false
	}
}

func TestAWriterWaitsForTheDiskWithoutTheLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(2 * time.Second) // for BuntDB's housekeeper to see that it was closed
		f, disk := newFixture(t, nil), stuckDisk{ready: make(chan struct{})}
		defer f.abandon()
		f.Engine.disk = disk
		go f.set(point("fleet", "a", 1, 1))
		if synctest.Wait(); f.has("fleet", "a") {
			t.Error("the write did not wait")
		}
		close(disk.ready)
		if synctest.Wait(); !f.has("fleet", "a") {
			t.Error("the write did not go on")
		}
	})
}

func TestRoomForALargeWriteIsMadeWithoutTheLock(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	large := &Set{Key: []byte("notes"), ID: []byte("a"), Value: Value{IsText: true, Text: make([]byte, 1<<20)}}
	if tries, err := f.persist(func(tx *Tx) error { return tx.Set(large) }); err != nil || tries < 2 {
		t.Errorf("%d holds: %v", tries, err)
	}
}
