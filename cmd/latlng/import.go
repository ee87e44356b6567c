package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"

	"latlng/internal/cli/geofile"
)

// importer is one run of latlng import.
type importer struct {
	server  *connection
	options geofile.Options
	dryRun  bool

	key       string
	name      string // of the file, for messages
	stderr    *progress
	good, bad int
	timed     timedRows
}

func newImportCommand() *cobra.Command {
	im := new(importer)
	cmd := &cobra.Command{
		Use:   "import KEY FILE",
		Short: "Load a file of places or positions into a collection",
		Long: `Load GeoJSON, plain JSON, CSV, GPX, KML or KMZ into a collection. A FILE of - is standard input.
Shapefiles, GeoPackage, FlatGeobuf and most coordinate systems need GDAL's ogr2ogr on the PATH.

Ids come from the column or property id, else name. --id names another, and wins over both.
The other columns and properties become fields. With --at, each row is a position at its own time.
A bad row is reported by line and skipped, and the exit status is then 1.
Whatever is chosen, renamed, respelt or left out is listed in notes at the end.
Where the file leaves a doubt, nothing is stored, and the error names the flag that settles it.`,
		Example: `  latlng import zones zones.geojson
  latlng import stops stops.txt --id stop_id --dry-run
  latlng import shops shops.csv --lat Breite --lon Länge --encoding windows-1252
  latlng import parcels land.gpkg --layer parcels --row-ids
  latlng import fleet log.csv --id vehicle --at date,time --timezone Europe/Berlin
  latlng import fleet ride.gpx --at time --as van7
  gunzip -c fleet.geojsonl.gz | latlng import fleet - --addr db.example.com:9851 --tls`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: completeKeyThenFile,
		RunE:              func(cmd *cobra.Command, args []string) error { return im.run(cmd, args[0], args[1]) },
	}
	im.server = addConnectionFlags(cmd)
	flags, o := cmd.Flags(), &im.options
	flags.BoolVar(&im.dryRun, "dry-run", false, "check the file without connecting to a server")
	addFileFlags(cmd, o)
	flags.StringVar(&o.As, "as", "", "give every row this `id`, as for the log of one vehicle")
	flags.StringVar(&o.At, "at", "", "the `column` or property of the rows' times, or two as in date,time; in GPX and KML, time")
	flags.StringVar(&o.Timezone, "timezone", "", "the `zone` of the times that name none: UTC, Europe/Berlin, +01:00 or local")
	flags.StringVar(&o.DateOrder, "date-order", "", "the `order` of a date such as 01/02/26: dmy, mdy or ymd")
	cmd.MarkFlagsMutuallyExclusive("as", "id", "row-ids")
	completeFlag(cmd, "date-order", "dmy", "mdy", "ymd")
	return cmd
}

func completeKeyThenFile(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 1 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func (im *importer) run(cmd *cobra.Command, key, path string) error {
	in, err := openInput(cmd, path, &im.options)
	if err != nil {
		return err
	}
	defer in.Close()
	im.key, im.name, im.stderr = key, in.name, newProgress(cmd.ErrOrStderr(), in.size)
	source := io.TeeReader(in, im.stderr)
	if im.dryRun {
		notes, err := geofile.Read(source, im.options, func(row *geofile.Row) error {
			im.settle(outcome{line: row.Line, err: row.Err})
			return nil
		})
		return im.report(cmd.OutOrStdout(), fmt.Sprintf("would import %s into %q", counted(im.good, "row"), key), notes, err)
	}

	conn, err := im.server.dial(cmd.Context())
	if err != nil {
		return err
	}
	defer conn.Close()
	im.timed.askRetention(conn, key)
	p := startPipeline(conn, key, im.settle)
	notes, err := geofile.Read(source, im.options, p.send)
	err = cmp.Or(p.finish(), err)
	summary := fmt.Sprintf("imported %s into %q", counted(im.good, "row"), key)
	// The rows are already stored, so a failure to get the count is not an error.
	if total, err := redis.Int(conn.Do("SCAN", key, "COUNT")); err == nil {
		summary += ", which now holds " + counted(total, "object")
	}
	return im.report(cmd.OutOrStdout(), summary, notes, err)
}

// settle counts a row whose outcome is known.
func (im *importer) settle(row outcome) {
	if row.err == nil {
		im.good++
		im.timed.count(row.at, row.late)
		return
	}
	im.bad++
	im.stderr.println(fmt.Sprintf("%s: %v", im.name, geofile.AtLine(row.line, row.err)))
}

// report prints the notes and the summary, and returns an error unless every row is in.
func (im *importer) report(out io.Writer, summary string, notes []geofile.Note, err error) error {
	im.stderr.finish()
	for _, n := range notes {
		im.stderr.println(n.String())
	}
	for _, note := range im.timed.notes(im.key) {
		im.stderr.println(note)
	}
	if err == nil || im.good > 0 {
		fmt.Fprintln(out, summary)
	}
	switch {
	case err != nil && im.good+im.bad > 0:
		return printable(fmt.Errorf("%s: stopped early: %w", im.name, err))
	case err != nil:
		return printable(fmt.Errorf("%s: %w", im.name, err))
	case im.bad > 0:
		return fmt.Errorf("%s: skipped %s", im.name, counted(im.bad, "bad row"))
	}
	return nil
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
