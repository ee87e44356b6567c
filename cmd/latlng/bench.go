package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"latlng/internal/cli/bench"
	"latlng/internal/cli/terminal"
)

const maxScale = 100

type benchOptions struct {
	bench.Options
	first  *adminPort
	second bench.Server
	asJSON bool
}

func newBenchCommand() *cobra.Command {
	o := benchOptions{Options: bench.Options{Brokers: map[string]string{}}}
	cmd := &cobra.Command{
		Use:   "bench [WORKLOAD...]",
		Short: "Measure a running latlng or Tile38, or compare two",
		Long: "Load a running server to its limit, in collections, hooks and channels named bench-RANDOM:*,\n" +
			"which are removed afterwards and on Ctrl-C. Each figure is the median of the rounds.\n" +
			"A restart cannot be measured from outside.\n\n" + describeWorkloads(),
		Example: "  latlng bench --scale 0.1 --rounds 1\n" +
			"  latlng bench move nearby --addr db1:9851 --against tile38:9851\n" +
			"  latlng bench stall-idle stall-compaction --json\n" +
			"  latlng bench drain-pull drain-kafka --kafka kafka://127.0.0.1:9092/bench",
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			return printable(o.run(ctx, cmd.OutOrStdout(), cmd.ErrOrStderr(), names))
		},
	}
	flags := cmd.Flags()
	for _, w := range bench.Workloads() {
		cmd.ValidArgs = append(cmd.ValidArgs, cobra.CompletionWithDesc(w.Name, w.Summary))
		if w.Broker != "" {
			flags.Func(w.Broker, "run "+w.Name+" into this `URL`, where its events stay", func(url string) error {
				o.Brokers[w.Broker] = url
				return nil
			})
		}
	}
	o.first = addAdminFlags(cmd)
	flags.Float64Var(&o.Scale, "scale", 1, "multiply the data by this; below 1, the operations too")
	flags.IntVar(&o.Rounds, "rounds", 3, "run each workload this often")
	flags.Uint64Var(&o.Seed, "seed", 1, "generate the data from this number")
	flags.StringVar(&o.second.Addr, "against", "", "also measure the server at this `host:port`, by plain TCP, and give ratios")
	flags.StringVar(&o.second.Password, "against-password", "", "sign in to that server with this `secret`")
	flags.StringVar(&o.ReceiverHost, "receiver-host", "", "the `name` by which the server reaches this machine, if it is behind NAT or in a container")
	flags.BoolVar(&o.asJSON, "json", false, "print one JSON document at the end")
	return cmd
}

func describeWorkloads() string {
	lists := map[bool]string{}
	for _, w := range bench.Workloads() {
		lists[w.OnRequest] += fmt.Sprintf("\n  %-17s %s", w.Name, w.Summary)
	}
	return "Workloads:" + lists[false] + "\n\nOnly when named:" + lists[true]
}

func (o *benchOptions) run(ctx context.Context, out, log io.Writer, names []string) error {
	if inRange := o.Scale > 0 && o.Scale <= maxScale; !inRange || o.Rounds < 1 {
		return fmt.Errorf("--scale is above 0 and at most %d, and --rounds is at least 1", maxScale)
	}
	for scheme, url := range o.Brokers { // here, since a flag's own error would repeat any password
		if !strings.HasPrefix(url, scheme) {
			return fmt.Errorf("--%s takes a %[1]s:// URL", scheme)
		}
	}
	workloads, err := bench.Choose(names)
	if err != nil {
		return err
	}
	servers, err := o.servers(ctx)
	if err != nil {
		return err
	}
	table := out
	if o.asJSON {
		table = io.Discard
	}
	printBenchHeading(table, servers)
	var all []bench.Result
	for _, w := range workloads {
		if w.Broker != "" && o.Brokers[w.Broker] == "" {
			fmt.Fprintf(log, "%s is skipped: give the broker's URL with --%s\n", w.Name, w.Broker)
			continue
		}
		results, err := w.Measure(ctx, servers, o.Options)
		if err != nil {
			return err
		}
		all = append(all, results...)
		printBenchRows(table, results)
	}
	if !o.asJSON {
		return nil
	}
	return json.NewEncoder(out).Encode(struct {
		Servers []*bench.Server `json:"servers"`
		Scale   float64         `json:"scale"`
		Rounds  int             `json:"rounds"`
		Seed    uint64          `json:"seed"`
		Results []bench.Result  `json:"results"`
	}{servers, o.Scale, o.Rounds, o.Seed, all})
}

func (o *benchOptions) servers(ctx context.Context) ([]*bench.Server, error) {
	conn, err := o.first.dial(ctx) // for its advice on what is wrong
	if err == nil {
		conn.Close()
	} else if !errors.Is(err, errNotLatLng) {
		return nil, err
	}
	first := &bench.Server{Addr: o.first.address()}
	first.User, first.Password = o.first.credentials()
	first.Token = cmp.Or(o.first.token, os.Getenv(envToken))
	first.AdminAddr, _ = o.first.adminAddress() // a workload that needs it says so
	first.TLS, err = o.first.tlsConfig()
	if err := cmp.Or(err, first.Identify(ctx)); err != nil || o.second.Addr == "" {
		return []*bench.Server{first}, err
	}
	return []*bench.Server{first, &o.second}, o.second.Identify(ctx)
}

// The widths are fixed, so that each row can be printed as soon as it is measured.
func printBenchRow(out io.Writer, name, unit string, cells []string) {
	fmt.Fprintf(out, "%-28s  %-12s", name, unit)
	for _, cell := range cells {
		fmt.Fprintf(out, "  %10s", cell)
	}
	fmt.Fprintln(out)
}

func printBenchHeading(out io.Writer, servers []*bench.Server) {
	columns := []string{"A", "B", "RATIO"}[:2*len(servers)-1]
	for i, s := range servers {
		fmt.Fprintf(out, "%s is %s %s at %s\n", columns[i], s.Product, terminal.Text(s.Version), s.Addr)
	}
	if len(servers) > 1 {
		fmt.Fprintln(out, "A ratio above 1 means that A is better.")
	}
	fmt.Fprintln(out)
	printBenchRow(out, "WORKLOAD", "UNIT", columns)
}

func printBenchRows(out io.Writer, results []bench.Result) {
	for _, r := range results {
		var cells []string
		for _, median := range r.Medians {
			switch {
			case median == nil:
				cells = append(cells, "-")
			case *median < 1000:
				cells = append(cells, fmt.Sprintf("%.2f", *median))
			default:
				cells = append(cells, humanize.Comma(int64(*median)))
			}
		}
		if r.Ratio != 0 {
			cells = append(cells, fmt.Sprintf("%.2f", r.Ratio))
		}
		printBenchRow(out, r.Name, string(r.Unit), cells)
	}
}
