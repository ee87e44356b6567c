package geofile

import (
	"strconv"
	"testing"
)

func TestRepeatsAreFoundAcrossGrowth(t *testing.T) {
	var s idSet
	for _, want := range []bool{false, true} {
		for i := range 5000 {
			if s.add(strconv.Itoa(i)) != want {
				t.Fatalf("id %d: known is not %v", i, want)
			}
		}
	}
}
