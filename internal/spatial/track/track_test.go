package track

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"latlng/internal/spatial/geo"
)

// A model is the naive History: each id's fixes by their times.
type model map[string]map[int64]Fix

func (m model) fixes(id string, p Period) (fixes []Fix) {
	for _, at := range slices.Sorted(maps.Keys(m[id])) {
		if p.From <= at && at <= p.To {
			fixes = append(fixes, m[id][at])
		}
	}
	return fixes
}

func (m model) clone() model {
	c := model{}
	for id, fixes := range m {
		c[id] = maps.Clone(fixes)
	}
	return c
}

// check holds a snapshot to the model, and each chunk's box to its fixes.
func (m model) check(t *testing.T, s *Snapshot) {
	t.Helper()
	left := m.clone()
	s.Each("", func(r Track) bool {
		if got, want := slices.Collect(r.Fixes(Always)), m.fixes(r.ID(), Always); !slices.Equal(got, want) {
			t.Fatalf("%s has %d fixes, want %d, or they differ", r.ID(), len(got), len(want))
		}
		for i := range r.Chunks() {
			box, _ := r.Box(i)
			if slices.ContainsFunc(r.AppendFixes(nil, i), func(f Fix) bool { return !box.Contains(f) }) {
				t.Fatalf("chunk %d of %s has a fix outside its box", i, r.ID())
			}
		}
		delete(left, r.ID())
		return true
	})
	for id, fixes := range left {
		if len(fixes) > 0 {
			t.Fatalf("%s has no track", id)
		}
	}
}

func restored(tb testing.TB, h *History) *History {
	s, into, part := h.Snapshot(0), NewHistory(), new(Part)
	defer s.Release()
	s.Each("", func(r Track) bool {
		r.Store(part, func() bool {
			if err := into.Restore([]byte(r.ID()), *part); err != nil {
				tb.Fatal(err)
			}
			return true
		})
		return true
	})
	return into
}

func TestAgainstModel(t *testing.T) {
	for seed := range uint64(8) {
		random, h, m := rand.New(rand.NewPCG(seed, 0)), NewHistory(), model{"a": {}, "b": {}, "c": {}}
		held, heldModel, now := h.Snapshot(0), m.clone(), int64(1)
		for range 20000 {
			id, dice := string(rune('a'+random.IntN(3))), random.IntN(4000)
			switch now += random.Int64N(4); {
			case dice < 1:
				h.Forget([]byte(id))
				clear(m[id])
			case dice < 4:
				before := random.Int64N(now)
				h.Cut(before)
				for _, fixes := range m {
					maps.DeleteFunc(fixes, func(at int64, _ Fix) bool { return at < before })
				}
			case dice < 12:
				h.Sweep(1)
			case dice < 14:
				h = restored(t, h)
			case dice < 24:
				heldModel.check(t, held)
				held.Release()
				held, heldModel = h.Snapshot(0), m.clone()
			case dice < 44:
				checkPeriod(t, h, m, id, Period{random.Int64N(now), now - random.Int64N(now/2+1)})
			default:
				late := []int64{0, 0, 40, 800, now}[random.IntN(1+int(seed)%5)]
				f := Fix{max(1, now-random.Int64N(late+1)), random.Int32N(1 << random.IntN(30)), random.Int32N(1.8e9) * (1 - 2*random.Int32N(2))}
				h.Add([]byte(id), f)
				m[id][f.Time] = f
			}
		}
		h.Sweep(math.MaxInt)
		m.check(t, h.Snapshot(0))
		if got, want := h.Stats().Fixes, len(m["a"])+len(m["b"])+len(m["c"]); got != want {
			t.Errorf("seed %d: counted %d fixes, want %d", seed, got, want)
		}
		h.Cut(now + 1)
		if h.Sweep(math.MaxInt); h.Stats() != (Stats{}) || h.Oldest() != math.MaxInt64 {
			t.Errorf("seed %d: %+v is left, as old as %d", seed, h.Stats(), h.Oldest())
		}
	}
}

func checkPeriod(t *testing.T, h *History, m model, id string, p Period) {
	t.Helper()
	r := h.Track([]byte(id), p, 0)
	if !slices.Equal(slices.Collect(r.Fixes(p)), m.fixes(id, p)) {
		t.Fatalf("%s differs in %v", id, p)
	}
	earlier := m.fixes(id, Period{0, p.From - 1})
	if f, ok := r.Before(p.From); ok != (len(earlier) > 0) || ok && f != earlier[len(earlier)-1] {
		t.Fatalf("before %d, %s has %v", p.From, id, f)
	}
	all := m.fixes(id, Always)
	if len(all) > 0 && h.Oldest() > all[0].Time || h.Has([]byte(id), p.To) != (len(m.fixes(id, Period{p.To, math.MaxInt64})) > 0) {
		t.Fatalf("Oldest or Has is wrong about %s", id)
	}
}

func TestExtremesSurvivePacking(t *testing.T) {
	const last = math.MaxInt64 / 1_000_000
	fixes := []Fix{{1, 9e8, 18e8}, {2, -9e8, -18e8}, {last - 1, 9e8, 18e8}, {last, -9e8, -18e8}}
	if c := pack(fixes); !slices.Equal(c.appendFixes(nil), fixes) {
		t.Errorf("got %v", c.appendFixes(nil))
	}
	if p := (geo.Point{Lon: -179.9999999, Lat: 51.1234567}); NewFix(1, p).Point() != p {
		t.Errorf("%v came back as %v", p, NewFix(1, p).Point())
	}
}

func TestSweepIsBounded(t *testing.T) {
	h := NewHistory()
	for i := range 100 {
		h.Add(fmt.Append(nil, i), Fix{Time: 1})
	}
	h.Cut(2)
	if more := h.Sweep(30); !more || h.Stats().Tracks != 70 {
		t.Errorf("a step of 30 left %d tracks of 100", h.Stats().Tracks)
	}
}

// drive adds the fixes of a vehicle that reports every 10 s or so, and changes its speed and heading each time.
func drive(h *History, id []byte, fixes int) {
	random, f, heading := rand.New(rand.NewPCG(1, 2)), Fix{1.8e12, 515e6, 0}, 0.0
	for range fixes {
		heading += random.NormFloat64() / 2
		step := random.Float64() * 200 / 0.0111
		f = Fix{f.Time + 9500 + random.Int64N(1000), f.Lat + int32(step*math.Cos(heading)), f.Lon + int32(1.6*step*math.Sin(heading))}
		h.Add(id, f)
	}
}

func TestAFixTakesFewBytes(t *testing.T) {
	h := NewHistory()
	drive(h, []byte("a"), 8640)
	if each := float64(h.Stats().Bytes) / 8640; each > 6.5 {
		t.Errorf("%.2f bytes a fix", each)
	}
}

func TestAGroupIsOneAllocation(t *testing.T) {
	h, id, at := NewHistory(), []byte("a"), int64(0)
	if n := testing.AllocsPerRun(1000, func() {
		for range groupFixes {
			at++
			h.Add(id, Fix{Time: at})
		}
	}); n != 1 {
		t.Errorf("%v allocations", n)
	}
}

func TestThin(t *testing.T) {
	line := make([]Fix, 1000)
	for i := range line {
		line[i] = Fix{Time: int64(i), Lon: int32(i * 100)}
	}
	line[417].Lat = 1e6
	for _, most := range []int{2, 3, 10, 999, 1000, 1001} {
		kept := Thin(slices.Values(line), len(line), most)
		inOrder := slices.IsSortedFunc(kept, func(a, b Fix) int { return int(a.Time - b.Time) })
		if len(slices.Compact(kept)) != min(most, len(line)) || kept[0] != line[0] || kept[len(kept)-1] != line[999] || !inOrder {
			t.Errorf("thinned to %d, it is %v", most, kept)
		}
		if most > 2 && !slices.Contains(kept, line[417]) {
			t.Errorf("thinned to %d, it lost the detour", most)
		}
	}
}

func FuzzRestore(f *testing.F) {
	h, part := NewHistory(), new(Part)
	drive(h, []byte("a"), 300)
	h.Track([]byte("a"), Always, 0).Store(part, func() bool {
		f.Add(slices.Clone(part.Index), slices.Clone(part.Data))
		f.Add(slices.Clone(part.Index), slices.Repeat([]byte{0xff}, len(part.Data)))
		return true
	})
	f.Fuzz(func(t *testing.T, index, data []byte) {
		h, id := NewHistory(), []byte("a")
		if err := h.Restore(id, Part{Index: index, Data: data}); err != nil {
			if !errors.Is(err, ErrMalformed) {
				t.Fatal(err)
			}
			return
		}
		Measure(h.Track(id, Always, 0).Fixes(Always))
		h.Add(id, Fix{Time: h.Oldest()})
		h.Cut(h.Oldest() + 1)
		h.Sweep(math.MaxInt)
	})
}

func BenchmarkAdd(b *testing.B) {
	drive(NewHistory(), []byte("a"), b.N)
}

func BenchmarkAddLate(b *testing.B) {
	h, random := NewHistory(), rand.New(rand.NewPCG(1, 2))
	for b.Loop() {
		h.Add([]byte("a"), Fix{random.Int64N(1e10), random.Int32N(1e4), random.Int32N(1e4)})
	}
}

func BenchmarkRead(b *testing.B) {
	h := NewHistory()
	drive(h, []byte("a"), 1000)
	for r := h.Track([]byte("a"), Always, 0); b.Loop(); {
		for range r.Fixes(Always) {
			continue
		}
	}
}
