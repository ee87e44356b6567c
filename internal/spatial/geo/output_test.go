package geo

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNumbersAreSpelledAsStrconvSpellsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []float64{0, math.Copysign(0, -1), 1e-7, 1e-8, 100, 99999999.9999999, 1e8, 1e300, math.Inf(-1), math.NaN()}
	for range 100_000 {
		digits := random.Int64N(int64(math.Pow10(1+random.IntN(17)))) * int64(1-2*random.IntN(2))
		x := float64(digits) / math.Pow10(random.IntN(10))
		numbers = append(numbers, x, math.Nextafter(x, 0))
	}
	for _, x := range numbers {
		if got, want := string(AppendNumber([]byte("0"), x)), "0"+strconv.FormatFloat(x, 'f', -1, 64); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
