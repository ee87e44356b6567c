package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"latlng/internal/cli/geofile"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/vfs"
)

const exportPageSize = 1000

func newExportCommand() *cobra.Command {
	var format geofile.Format
	cmd := &cobra.Command{
		Use:   "export KEY [FILE]",
		Short: "Write a collection as GeoJSON or CSV",
		Long: `Write a collection as GeoJSON or CSV, in order of id, to FILE or else to standard output.

latlng import reads the file back as the same objects, fields and device times. Expiry is not written.
In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.`,
		Example: `  latlng export zones zones.geojson
  latlng export fleet fleet.csv
  latlng export fleet --format geojsonl | latlng import fleet - --addr other.example.com:9851`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: completeKeyThenFile,
	}
	server := addConnectionFlags(cmd)
	cmd.Flags().StringVar((*string)(&format), "format", "", "geojson, geojsonl or csv (default: by the file's name, else geojson)")
	completeFlag(cmd, "format", "geojson", "geojsonl", "csv")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := append(args, "-")[1]
		format, err := exportFormat(format, path)
		if err != nil {
			return err
		}
		conn, err := server.dial(cmd.Context())
		if err != nil {
			return err
		}
		defer conn.Close()
		s := &collectionScan{conn: conn, key: args[0]}
		write := func(w io.Writer) error { return geofile.Write(w, format, s.objects) }
		if path == "-" {
			return write(cmd.OutOrStdout())
		}
		// Ctrl-C fails the scan, so that the partial file is removed.
		ctx, stop := interruptible(cmd)
		defer stop()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		if err := vfs.WriteOutput(path, func(f *os.File) error { return write(f) }); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "exported %s to %s\n", counted(s.count, "object"), path)
		return nil
	}
	return cmd
}

// exportFormat does not put one format under the name of another, such as .xlsx, unless it is told to.
func exportFormat(given geofile.Format, path string) (geofile.Format, error) {
	if format := cmp.Or(given, formatOfOutput(path)); format != "" {
		return format, nil
	}
	return "", fmt.Errorf("cannot write %q: end the name in .geojson, .geojsonl or .csv, or give --format", filepath.Ext(path))
}

// formatOfOutput returns "" for an extension that promises what nothing here writes.
func formatOfOutput(path string) geofile.Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case "":
		return geofile.GeoJSON
	case ".tsv", ".kml":
		return ""
	}
	return geofile.FormatOf(path)
}

// collectionScan pages through a collection. It asks for replies in JSON, since
// RESP does not tell a string from a shape, or the text 5 from the number.
type collectionScan struct {
	conn  redis.Conn
	key   string
	count int
	last  string // the id of the last object, if count > 0

	untimed bool // the server is too old to give device times
}

func (s *collectionScan) objects(yield func(*geofile.Object, error) bool) {
	if _, err := s.conn.Do("OUTPUT", "json"); err != nil {
		yield(nil, err)
		return
	}
	for more := true; more; {
		page, err := s.nextPage()
		if err != nil {
			yield(nil, err)
			return
		}
		names := page.Get("fields").Array()
		for _, item := range page.Get("objects").ForEach {
			o, err := s.parseItem(item, names)
			if !yield(o, err) || err != nil {
				return
			}
			s.count, s.last = s.count+1, o.ID
		}
		more = page.Get("cursor").Int() != 0
	}
	if s.count == 0 {
		yield(nil, fmt.Errorf("there is no collection %q", s.key))
	}
}

// nextPage asks for fewer objects when the reply would pass the server's limit.
func (s *collectionScan) nextPage() (gjson.Result, error) {
	args := redis.Args{s.key}
	if s.count > 0 {
		args = args.Add("AFTER", s.last)
	}
	if !s.untimed {
		args = args.Add("WITHTIME")
	}
	for limit := exportPageSize; ; limit /= 10 {
		reply, err := redis.String(s.conn.Do("SCAN", args.Add("LIMIT", limit)...))
		if err != nil || gjson.Get(reply, "ok").Bool() {
			return gjson.Parse(reply), err
		}
		if reason := gjson.Get(reply, "err").Str; !s.untimed && strings.Contains(reason, "WITHTIME") {
			s.untimed = true
			return s.nextPage()
		} else if limit == 1 || !strings.Contains(reason, "larger than the limit") {
			return gjson.Result{}, errors.New(reason)
		}
	}
}

func (s *collectionScan) parseItem(item gjson.Result, names []gjson.Result) (o *geofile.Object, err error) {
	o = &geofile.Object{ID: item.Get("id").Str}
	suspect := strings.ContainsRune(item.Raw, utf8.RuneError)
	for i, value := range item.Get("fields").Array() {
		if value.Raw != "0" { // which pads the row where the object lacks a field
			o.Fields = append(o.Fields, geofile.Field{Name: names[i].Str, JSON: value.Raw})
			suspect = suspect || strings.ContainsRune(names[i].Str, utf8.RuneError)
		}
	}
	if value := item.Get("object"); value.Type == gjson.String {
		o.IsText, o.Text = true, value.Str
	} else {
		o.Geometry, err = geo.Parse([]byte(value.Raw))
	}
	if at := item.Get("at").Str; err == nil && at != "" {
		o.At, err = time.Parse(time.RFC3339, at)
	}
	if err == nil && suspect {
		err = s.checkText(o.ID)
	}
	if err != nil {
		return nil, fmt.Errorf("object %.100q: %w", o.ID, err)
	}
	return o, nil
}

// checkText looks at an object's own bytes, for JSON shows U+FFFD in place of any that are not UTF-8.
func (s *collectionScan) checkText(id string) error {
	if _, err := s.conn.Do("OUTPUT", "resp"); err != nil {
		return err
	}
	reply, err := s.conn.Do("GET", s.key, id, "WITHFIELDS")
	if err != nil {
		return err
	}
	if reply == nil || !utf8.Valid(fmt.Appendf(nil, "%s", reply)) {
		return errors.New("it holds bytes that are not UTF-8, which GeoJSON and CSV cannot carry; a backup can")
	}
	_, err = s.conn.Do("OUTPUT", "json")
	return err
}
