// Package bench measures running latlng and Tile38 servers from outside.
//
// Every trial works under a random prefix of its own, and removes what it made however it
// ends. Nothing is flushed and no setting is changed. The data comes from a seeded generator,
// so servers get the same commands, and their answers are compared: a fast wrong answer fails.
package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Options are what all the trials of a run share.
type Options struct {
	Scale  float64 // multiplies the data; below 1, the number of operations too
	Rounds int
	Seed   uint64
	// ReceiverHost is the name by which servers reach this machine. If it is empty, webhooks
	// come to the local address of the connection to the server.
	ReceiverHost string
	// Brokers has, by scheme, the endpoints that backlogs drain into.
	Brokers map[string]string
}

// A Unit says what a figure counts.
type Unit string

const (
	writesPerSecond  Unit = "writes/s"
	queriesPerSecond Unit = "queries/s"
	eventsPerSecond  Unit = "events/s"
	bytesPerObject   Unit = "bytes/object"
	bytesPerFix      Unit = "bytes/fix"
	ms               Unit = "ms"
	msAtP99          Unit = "ms p99"
	msAtWorst        Unit = "ms worst"
)

// ratio is above 1 when a is better than b.
func (u Unit) ratio(a, b float64) float64 {
	if u == writesPerSecond || u == queriesPerSecond || u == eventsPerSecond {
		return a / b
	}
	return b / a
}

// A Workload is one measurement.
type Workload struct {
	Name, Summary string
	Unit          Unit
	OnRequest     bool   // it runs only when it is named
	Broker        string // if set, the scheme whose URL it needs in Options.Brokers

	parts      []string // the names of its figures, if it has several
	units      []Unit   // of those, if they differ
	latlngOnly bool
	run        func(*trial) (outcome, error)
	baseline   func(*trial) (outcome, error) // if set, the second server runs this instead
}

// An outcome is what one trial found.
type outcome struct {
	figures []float64
	answer  int // a digest of replies, which must be the same on every server
}

func single(figure float64) outcome { return outcome{figures: []float64{figure}} }

// A Result is one figure on each server.
type Result struct {
	Name    string     `json:"name"`
	Unit    Unit       `json:"unit"`
	Medians []*float64 `json:"medians"`        // by server; nil where the workload cannot run
	Ratio   float64    `json:"ratio,omitzero"` // above 1, the first server is better than the second
}

// Choose returns the named workloads or, with no names, those that run by default.
func Choose(names []string) ([]Workload, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(Workloads(), func(w Workload) bool { return w.OnRequest }), nil
	}
	all, chosen := Workloads(), make([]Workload, len(names))
	for i, name := range names {
		at := slices.IndexFunc(all, func(w Workload) bool { return w.Name == name })
		switch {
		case name == "restart":
			return nil, errors.New("a restart cannot be measured from outside the server's machine; time it there")
		case at < 0:
			return nil, fmt.Errorf("no workload is named %q; --help lists them", name)
		}
		chosen[i] = all[at]
	}
	return chosen, nil
}

// Measure runs the workload on the servers in turn, round after round, so that drift hits all alike.
func (w Workload) Measure(ctx context.Context, servers []*Server, o Options) ([]Result, error) {
	outcomes := make([][]outcome, len(servers))
	var answers []int
	for range o.Rounds {
		for i, server := range servers {
			if w.latlngOnly && server.Product != productLatlng {
				continue
			}
			run := w.run
			if i > 0 && w.baseline != nil {
				run = w.baseline
			}
			found, err := runTrial(ctx, server, o, run)
			if err != nil {
				return nil, fmt.Errorf("%s on %s: %w", w.Name, server.Addr, err)
			}
			outcomes[i], answers = append(outcomes[i], found), append(answers, found.answer)
		}
	}
	if len(answers) == 0 {
		return nil, fmt.Errorf("%s needs a latlng server", w.Name)
	}
	if slices.Min(answers) != slices.Max(answers) {
		return nil, fmt.Errorf("%s: the same commands got different answers, with digests %v", w.Name, answers)
	}
	return w.results(outcomes), nil
}

func (w Workload) results(outcomes [][]outcome) []Result {
	results := make([]Result, max(1, len(w.parts)))
	for part := range results {
		r := Result{Name: w.Name, Unit: w.Unit}
		if w.parts != nil {
			r.Name += "/" + w.parts[part]
		}
		if w.units != nil {
			r.Unit = w.units[part]
		}
		for _, rounds := range outcomes {
			r.Medians = append(r.Medians, median(rounds, part))
		}
		if m := r.Medians; len(m) == 2 && m[0] != nil && m[1] != nil && min(*m[0], *m[1]) > 0 {
			r.Ratio = r.Unit.ratio(*m[0], *m[1])
		}
		results[part] = r
	}
	return results
}

func median(rounds []outcome, part int) *float64 {
	if len(rounds) == 0 {
		return nil
	}
	figures := make([]float64, len(rounds))
	for i, round := range rounds {
		figures[i] = round.figures[part]
	}
	slices.Sort(figures)
	return new((figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2)
}
