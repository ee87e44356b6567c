package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"latlng/internal/cli/geofile"
)

// addFileFlags adds the flags that say how to read a file, which geofile's messages name.
func addFileFlags(cmd *cobra.Command, o *geofile.Options) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&o.Format), "format", "", "geojson, geojsonl, csv, gpx or kml (default: by the file's name, else its content)")
	flags.StringVar(&o.Layer, "layer", "", "the `name` of the layer to read, in a GeoPackage or an archive that has several")
	flags.StringVar(&o.Encoding, "encoding", "", "the `name` of the text's encoding (default: as the file declares, else utf-8)")
	flags.StringVar(&o.CRS, "crs", "", "the `code` of the file's coordinate system; all but EPSG:4326 and EPSG:3857 need ogr2ogr")
	flags.StringVar(&o.ID, "id", "", "the `column` or property that holds the ids (default: id, else name)")
	flags.BoolVar(&o.RowIDs, "row-ids", false, "number the rows from 1, and use the numbers as ids")
	flags.StringVar(&o.Lat, "lat", "", "CSV, plain JSON: the `column` of latitudes, by name or number")
	flags.StringVar(&o.Lon, "lon", "", "CSV, plain JSON: the `column` of longitudes, which may be the same one")
	flags.StringVar(&o.Pair, "pair", "", "CSV, plain JSON: the `order` in a column that holds both: lat,lon (the default) or lon,lat")
	flags.StringSliceVar(&o.Hemispheres, "hemispheres", nil, "CSV, plain JSON: the two `columns` of hemispheres, or the letters that the numbers count towards, as in N,W")
	flags.StringVar(&o.Unit, "unit", "", "CSV, plain JSON: the `name` of the coordinates' unit: degrees, radians, nmea, dms, e7, e6, e5 or semicircles")
	flags.StringVar(&o.Geometry, "geometry", "", "CSV, plain JSON: the `column` of WKT, hex WKB or GeoJSON")
	flags.StringSliceVar(&o.Columns, "columns", nil, "CSV: the column `names` of a file without a header")
	flags.StringVar(&o.Delimiter, "delimiter", "", "CSV: the `character` between cells, or tab (default: as in the header)")
	flags.StringVar(&o.Decimal, "decimal", "", "CSV: the decimal `mark`, point or comma (default: as in the coordinates)")
	cmd.MarkFlagsMutuallyExclusive("id", "row-ids")
	completeFlag(cmd, "format", "geojson", "geojsonl", "csv", "gpx", "kml")
	completeFlag(cmd, "crs", "EPSG:4326", "EPSG:3857")
	completeFlag(cmd, "pair", "lat,lon", "lon,lat")
	completeFlag(cmd, "unit", geofile.UnitNames()...)
	completeFlag(cmd, "decimal", "point", "comma")
}

// An input is a file that the user named, or standard input.
type input struct {
	io.ReadCloser
	name string // for messages
	size int64  // or -1
}

// openInput also tells the options where the file is, and what its name promises.
func openInput(cmd *cobra.Command, path string, o *geofile.Options) (input, error) {
	if path == "-" {
		return input{io.NopCloser(cmd.InOrStdin()), "standard input", -1}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return input{}, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	in := input{file, path, -1}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		in.size = info.Size()
	}
	o.Path, o.Format = path, cmp.Or(o.Format, geofile.FormatOf(path))
	return in, nil
}
