package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"

	"latlng/internal/cli/geofile"
	"latlng/internal/storage/vfs"
)

const trackPageSize = 10_000

type trackOptions struct {
	format         geofile.Format
	from, to, zone string
}

func newTrackCommand() *cobra.Command {
	var o trackOptions
	cmd := &cobra.Command{
		Use:   "track KEY ID [FILE]",
		Short: "Write where an object has been, as GeoJSON, GPX or CSV",
		Long: `Write the fixes of one object as GeoJSON, GPX or CSV, in order of time, to FILE or else to standard output.

The collection must keep a history, which the command HISTORY turns on. Times are written in UTC.`,
		Example: `  latlng track fleet van7 van7.gpx
  latlng track fleet van7 --from 2026-01-31T14:00:00Z --to 2026-01-31T14:20:00Z --format csv
  latlng track fleet van7 day.geojson --from 2026-01-31 --to 2026-02-01 --timezone Europe/Berlin`,
		Args: cobra.RangeArgs(2, 3),
	}
	server := addConnectionFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar((*string)(&o.format), "format", "", "geojson, gpx or csv (default: by the file's name, else geojson)")
	flags.StringVar(&o.from, "from", "", "leave out the fixes before this `time`")
	flags.StringVar(&o.to, "to", "", "leave out the fixes after this `time`; a date alone means its first moment")
	flags.StringVar(&o.zone, "timezone", "", "the `zone` of --from and --to if they name none: UTC, Europe/Berlin, +01:00 or local")
	completeFlag(cmd, "format", "geojson", "gpx", "csv")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := append(args, "-")[2]
		write, writeErr := o.writer(path)
		period, periodErr := o.period()
		if err := cmp.Or(writeErr, periodErr); err != nil {
			return err
		}
		track := geofile.Track{ID: args[1]}
		if err := connected(cmd, server, func(conn redis.Conn) (err error) {
			track.Fixes, err = fetchFixes(conn, append(redis.Args{args[0], track.ID}, period...))
			return err
		}); err != nil {
			return err
		}
		if len(track.Fixes) == 0 && period != nil {
			return fmt.Errorf("%q has no fix of %q in that period", args[0], track.ID)
		} else if len(track.Fixes) == 0 {
			return fmt.Errorf("%q has no fix of %q", args[0], track.ID)
		} else if path == "-" {
			return write(cmd.OutOrStdout(), track)
		} else if err := vfs.WriteOutput(path, func(f *os.File) error { return write(f, track) }); err != nil {
			return err
		}
		cmd.PrintErrf("wrote %s to %s\n", counted(len(track.Fixes), "position"), path)
		return nil
	}
	return cmd
}

func (o *trackOptions) writer(path string) (func(io.Writer, geofile.Track) error, error) {
	format := cmp.Or(o.format, formatOfOutput(path))
	if format == "" {
		return nil, fmt.Errorf("cannot write %q: end the name in .geojson, .gpx or .csv, or give --format", filepath.Ext(path))
	}
	return geofile.TrackWriter(format)
}

// period returns the options of TRACK.
func (o *trackOptions) period() (words redis.Args, _ error) {
	for _, end := range []struct{ word, flag, text string }{{"FROM", "--from", o.from}, {"TO", "--to", o.to}} {
		if end.text == "" {
			continue
		}
		t, err := geofile.ParseTime(end.text, o.zone)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", end.flag, err)
		}
		words = words.Add(end.word, t.UTC().Format(time.RFC3339Nano))
	}
	return words, nil
}

func fetchFixes(conn redis.Conn, words redis.Args) (fixes []geofile.Fix, _ error) {
	for cursor := "0"; ; {
		page, err := redis.Values(conn.Do("TRACK", words.Add("CURSOR", cursor, "LIMIT", trackPageSize)...))
		var items []any
		if err == nil {
			_, err = redis.Scan(page, &cursor, &items)
		}
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			fix, err := parseFix(item)
			if err != nil {
				return nil, err
			}
			fixes = append(fixes, fix)
		}
		if cursor == "0" {
			return fixes, nil
		}
	}
}

func parseFix(item any) (fix geofile.Fix, _ error) {
	var at string
	values, err := redis.Values(item, nil)
	if err == nil {
		_, err = redis.Scan(values, &at, &fix.Lat, &fix.Lon)
	}
	if err == nil {
		fix.At, err = time.Parse(time.RFC3339, at)
	}
	return fix, err
}
