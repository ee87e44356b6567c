package webhook

import (
	"math/rand/v2"
	"testing"
)

func TestTalliesAgainstAMap(t *testing.T) {
	random, all, want := rand.New(rand.NewPCG(1, 2)), tallies{}, map[uint64]bool{}
	var jobs []uint64
	for job := uint64(1); len(jobs) < 5000; job += 1 + random.Uint64N(200) {
		all.add(job)
		jobs, want[job] = append(jobs, job), true
		for range random.IntN(4) {
			earlier := jobs[random.IntN(len(jobs))]
			all.resolve(earlier)
			delete(want, earlier)
		}
	}
	for _, job := range jobs {
		equal(t, "live", all.find(job) != nil, want[job])
		all.resolve(job)
	}
	equal(t, "pages left", len(all), 0)
}
