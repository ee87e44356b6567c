package main

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"

	"latlng/internal/cli/geofile"
)

// importer is one run of latlng import.
type importer struct {
	server  *connection
	options geofile.Options
	dryRun  bool

	name      string // of the file, for messages
	stderr    *progress
	good, bad int
}

func newImportCommand() *cobra.Command {
	im := new(importer)
	cmd := &cobra.Command{
		Use:   "import KEY FILE",
		Short: "Load GeoJSON, GeoJSON lines, CSV or GPX into a collection",
		Long: `Load GeoJSON, GeoJSON lines, CSV or GPX into a collection. A FILE of - is standard input.

Ids come from the column or property id, else name. --id names another, and wins over both.
The other columns and properties become fields.
A bad row is reported by line and skipped, and the exit status is then 1.
Whatever is renamed, respelt or left out is listed in notes at the end.`,
		Example: `  latlng import zones zones.geojson
  latlng import stops stops.txt --id stop_id --dry-run
  latlng import shops shops.csv --lat Breite --lon Länge --encoding windows-1252
  latlng import parcels parcels.geojson --crs EPSG:3857 --row-ids
  gunzip -c fleet.geojsonl.gz | latlng import fleet - --addr db.example.com:9851 --tls`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: completeKeyThenFile,
		RunE:              func(cmd *cobra.Command, args []string) error { return im.run(cmd, args[0], args[1]) },
	}
	im.server = addConnectionFlags(cmd)
	flags, o := cmd.Flags(), &im.options
	flags.BoolVar(&im.dryRun, "dry-run", false, "check the file without connecting to a server")
	flags.StringVar((*string)(&o.Format), "format", "", "geojson, geojsonl, csv or gpx (default: by the file's name, else its content)")
	addDecodingFlags(cmd, &o.Encoding, &o.CRS)
	flags.StringVar(&o.ID, "id", "", "the `column` or property that holds the ids (default: id, else name)")
	flags.BoolVar(&o.RowIDs, "row-ids", false, "number the rows from 1, and use the numbers as ids")
	flags.StringVar(&o.Lat, "lat", "", "CSV: the `column` of latitudes, by name or number")
	flags.StringVar(&o.Lon, "lon", "", "CSV: the `column` of longitudes")
	flags.StringVar(&o.Geometry, "geometry", "", "CSV: the `column` of WKT or GeoJSON")
	flags.StringSliceVar(&o.Columns, "columns", nil, "CSV: the column `names` of a file without a header")
	flags.StringVar(&o.Delimiter, "delimiter", "", "CSV: the `character` between cells, or tab (default: as in the header)")
	flags.StringVar(&o.Decimal, "decimal", "", "CSV: the decimal `mark`, point or comma (default: as in the coordinates)")
	cmd.MarkFlagsMutuallyExclusive("id", "row-ids")
	completeFlag(cmd, "format", "geojson", "geojsonl", "csv", "gpx")
	completeFlag(cmd, "decimal", "point", "comma")
	return cmd
}

// addDecodingFlags adds the flags that geofile's messages name, whatever the format.
func addDecodingFlags(cmd *cobra.Command, encoding, crs *string) {
	cmd.Flags().StringVar(encoding, "encoding", "utf-8", "the `name` of the text's encoding, unless it has a byte-order mark")
	cmd.Flags().StringVar(crs, "crs", "", "the file's coordinate `system`: EPSG:4326 (degrees) or EPSG:3857 (Web Mercator)")
	completeFlag(cmd, "crs", "EPSG:4326", "EPSG:3857")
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
	source, size := cmd.InOrStdin(), int64(-1)
	im.name = "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			size = info.Size()
		}
		source, im.name = file, path
		im.options.Format = cmp.Or(im.options.Format, geofile.FormatOf(path))
	}
	im.stderr = newProgress(cmd.ErrOrStderr(), size)
	source = io.TeeReader(source, im.stderr)
	if im.dryRun {
		notes, err := geofile.Read(source, im.options, func(row *geofile.Row) error {
			im.settle(row.Line, row.Err)
			return nil
		})
		return im.report(cmd.OutOrStdout(), fmt.Sprintf("would import %s into %q", counted(im.good, "row"), key), notes, err)
	}

	conn, err := im.server.dial(cmd.Context())
	if err != nil {
		return err
	}
	defer conn.Close()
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
func (im *importer) settle(line int, err error) {
	if err == nil {
		im.good++
		return
	}
	im.bad++
	im.stderr.println(fmt.Sprintf("%s: line %d: %v", im.name, line, err))
}

// report prints the notes and the summary, and returns an error unless every row is in.
func (im *importer) report(out io.Writer, summary string, notes []geofile.Note, err error) error {
	im.stderr.finish()
	for _, n := range notes {
		where := fmt.Sprintf("line %d", n.Line)
		if n.First != "" {
			where += fmt.Sprintf(", %.60q", n.First)
		}
		if n.Count > 1 {
			where += fmt.Sprintf(", and %d more", n.Count-1)
		}
		im.stderr.println(fmt.Sprintf("note: %s (%s)", n.Text, where))
	}
	if err == nil || im.good > 0 {
		fmt.Fprintln(out, summary)
	}
	switch {
	case err != nil && im.good+im.bad > 0:
		return fmt.Errorf("%s: stopped early: %w", im.name, err)
	case err != nil:
		return fmt.Errorf("%s: %w", im.name, err)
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
