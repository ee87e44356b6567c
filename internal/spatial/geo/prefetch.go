package geo

import "runtime"

// Prefetch makes the next test of a point against each area quicker, and has no other effect.
//
// A small polygon is three cache misses, each waiting for the one before: its shape, its runs, its
// points. Taken one level at a time for many areas, the misses of a level overlap.
func Prefetch(areas []Area) {
	const pointsPerLine = 4
	var touched float64
	for _, a := range areas {
		if s, ok := a.(*shape); ok {
			touched += s.figure.bounds.Min.Lon + float64(int(s.root.kind)+len(s.figure.runs)+len(s.circles))
		}
	}
	for _, a := range areas {
		if f := smallFigure(a); f != nil {
			touched += f.polygons[0].Min.Lon
			for i := range f.runs {
				touched += f.runs[i].box.Min.Lon
			}
		}
	}
	for _, a := range areas {
		if f := smallFigure(a); f != nil {
			for i := range f.runs {
				for j := 0; j < len(f.runs[i].points); j += pointsPerLine {
					touched += f.runs[i].points[j].Lon
				}
			}
		}
	}
	runtime.KeepAlive(touched) // or the compiler would drop the loads
}

// smallFigure returns the figure of a polygon too small to have an index, most of which a test reads.
func smallFigure(a Area) *figure {
	if s, ok := a.(*shape); ok && len(s.figure.polygons) > 0 && len(s.figure.runs) <= fanout {
		return &s.figure
	}
	return nil
}
