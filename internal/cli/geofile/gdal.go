package geofile

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/htmlindex"
)

// GDAL takes some file names, such as -x or PG:db, for options or for servers, and reads options wherever they
// stand. So it is given only absolute paths of files that begin as one of gdalFormats, and a layer's name only inside XML.

const gdalAdvice = "install GDAL, as with apt install gdal-bin, brew install gdal or conda install gdal, or on Windows with OSGeo4W"

// A gdalFormat is one that the user's ogr2ogr reads for us.
type gdalFormat struct{ magic, name, extension string }

var (
	shapefile   = gdalFormat{"\x00\x00\x27\x0a", "a shapefile", ".shp"}
	geoPackage  = gdalFormat{"SQLite format 3\x00", "a GeoPackage", ".gpkg"}
	gdalFormats = []gdalFormat{shapefile, geoPackage, {"fgb\x03fgb", "FlatGeobuf", ".fgb"}}
)

func gdalFormatOf(head []byte) (gdalFormat, bool) {
	for _, f := range gdalFormats {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return f, true
		}
	}
	return gdalFormat{}, false
}

func needGDAL(what string) error {
	if _, err := exec.LookPath("ogr2ogr"); err != nil {
		return fmt.Errorf("reading %s needs ogr2ogr, which is not on the PATH: %s", what, gdalAdvice)
	}
	return nil
}

// ogr2ogr runs the program, and returns what it complained of even if it succeeded.
func ogr2ogr(ctx context.Context, out io.Writer, args ...string) (complaints string, err error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "ogr2ogr", args...)
	cmd.Stdout, cmd.Stderr = out, &stderr
	err = cmd.Run()
	complaints, _, _ = strings.Cut(stderr.String(), "with the following drivers")
	complaints = fmt.Sprintf("%.400s", strings.Join(strings.Fields(complaints), " "))
	if err != nil {
		return complaints, fmt.Errorf("ogr2ogr failed (%w): %s", err, complaints)
	}
	return complaints, nil
}

// readGDALFile reads a file where it lies, with those that belong to it, or else saves the stream.
func (r *reader) readGDALFile(source io.Reader, format gdalFormat) error {
	return r.readByGDAL(func(_ context.Context, dir string) (string, error) {
		if info, err := os.Stat(r.Path); err == nil && info.Mode().IsRegular() && (format == shapefile || extension(r.Path) == format.extension) {
			return filepath.Abs(r.Path)
		} else if format == shapefile {
			return "", errors.New("a shapefile is several files, so give its name, or a zip archive of them all")
		}
		path := filepath.Join(dir, "data"+format.extension)
		return path, save(path, source)
	})
}

// readByGDAL converts all of a file to GeoJSON before it reads any, so that nothing is stored if GDAL fails.
// fetch returns the file's absolute path, and may put it in the directory.
func (r *reader) readByGDAL(fetch func(ctx context.Context, dir string) (string, error)) error {
	converted, release, err := tempFile()
	if err != nil {
		return err
	}
	defer release()
	if err := inTempDir(func(ctx context.Context, dir string) error {
		path, err := fetch(ctx, dir)
		if err != nil {
			return err
		}
		return r.convertFile(ctx, converted, path, dir)
	}); err != nil {
		return err
	}
	if err := rewind(converted); err != nil {
		return err
	}
	if r.text, err = newText(converted, "utf-8"); err != nil {
		return err
	}
	r.CRS, r.convert = "", nil
	// The lines are not those of the user's file.
	return r.readDocument(r.text, func(offset int64) int { r.text.lineAt(offset); return 0 })
}

func (r *reader) convertFile(ctx context.Context, out *os.File, path, dir string) error {
	args, err := r.sourceArguments(ctx, path, dir)
	if err != nil {
		return err
	}
	args = append([]string{"-f", "GeoJSON", "-lco", "WRITE_NAME=NO", "-lco", "COORDINATE_PRECISION=9", "-nlt", "CONVERT_TO_LINEAR", "/vsistdout/"}, args...)
	if r.CRS != "" {
		args = append(args, "-s_srs", crsCode(r.CRS))
	}
	convert := func(args []string) (complaints string, err error) {
		if err := errors.Join(out.Truncate(0), rewind(out)); err != nil {
			return "", err
		}
		return ogr2ogr(ctx, out, args...)
	}
	target := []string{"-t_srs", "EPSG:4326"}
	complaints, err := convert(slices.Concat(args, target))
	if err != nil && strings.Contains(complaints, "has no coordinate system") {
		r.noteAt(0, "the file names no coordinate system, so it is read as WGS 84 (--crs names another)", "")
		target = nil
		complaints, err = convert(args)
	}
	// GDAL writes null for the whole of a shape that has such a height.
	if err == nil && strings.Contains(complaints, "NaN coordinate") {
		r.noteAt(0, "every shape is stored without heights, since some of them are not known", "")
		complaints, err = convert(slices.Concat(args, target, []string{"-dim", "XY"}))
	}
	switch {
	case err != nil:
	case strings.Contains(complaints, "ERROR"): // as for a file cut short, of which it converts the rest and succeeds
		err = errors.New("ogr2ogr could not read it all: " + complaints)
	case complaints != "":
		r.noteAt(0, "ogr2ogr says: "+complaints, "")
	}
	return err
}

// sourceArguments name what ogr2ogr is to read.
func (r *reader) sourceArguments(ctx context.Context, path, dir string) (args []string, err error) {
	format, err := gdalFormatAt(path)
	if err == nil {
		err = needGDAL(format.name)
	}
	switch {
	case err != nil:
		return nil, err
	case format == geoPackage:
		return r.layerArguments(ctx, path, dir)
	case r.Layer != "" && r.Layer != withoutExtension(filepath.Base(path)):
		return nil, whichLayer([]string{withoutExtension(filepath.Base(path))})
	case format == shapefile && r.Encoding != "":
		encoding, err := lookUpEncoding(r.Encoding)
		if err != nil {
			return nil, err
		}
		name, _ := htmlindex.Name(encoding) // which it came from
		args = []string{"-oo", "ENCODING=" + name}
	}
	return append(args, path), nil
}

func gdalFormatAt(path string) (gdalFormat, error) {
	file, err := os.Open(path)
	if err != nil {
		return gdalFormat{}, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, magicSize))
	format, ok := gdalFormatOf(head)
	if err == nil && !ok {
		err = fmt.Errorf("the %s file is not what its name says", extension(path))
	}
	return format, err
}

// layerArguments choose one layer of a GeoPackage.
func (r *reader) layerArguments(ctx context.Context, path, dir string) ([]string, error) {
	const list = `SELECT table_name AS layer, (SELECT name FROM pragma_table_info(table_name) WHERE pk) AS pk FROM gpkg_contents WHERE data_type = 'features' ORDER BY 1`
	var listing bytes.Buffer
	if _, err := ogr2ogr(ctx, &listing, "-f", "GeoJSON", "/vsistdout/", path, "-sql", list); err != nil {
		return nil, err
	}
	layers := gjson.GetBytes(listing.Bytes(), "features.#.properties").Array()
	var names []string
	for _, layer := range layers {
		names = append(names, layer.Get("layer").Str)
	}
	i := slices.Index(names, r.Layer)
	if r.Layer == "" && len(names) == 1 {
		i = 0
	} else if i < 0 {
		return nil, whichLayer(names)
	}
	type layer struct {
		Name   string `xml:"name,attr"`
		Source string `xml:"SrcDataSource"`
		Layer  string `xml:"SrcLayer"`
	}
	vrt, _ := xml.Marshal(struct { // strings always encode
		XMLName xml.Name `xml:"OGRVRTDataSource"`
		Layer   layer    `xml:"OGRVRTLayer"`
	}{Layer: layer{"layer", path, names[i]}})
	args := []string{filepath.Join(dir, "layer.vrt")}
	// To GDAL the primary key is no property, but it can make that each Feature's id.
	if key := layers[i].Get("pk").Str; !r.idsAreGiven() && key != "" && (strings.EqualFold(key, r.ID) || r.ID == "" && strings.EqualFold(key, "id")) {
		args, r.ID = append(args, "-preserve_fid"), ""
	}
	return args, save(args[0], bytes.NewReader(vrt))
}

func whichLayer(names []string) error {
	if len(names) == 0 {
		return errors.New("the file has no layer of features")
	}
	return fmt.Errorf("choose one of the layers %.500s with --layer", fmt.Sprintf("%q", names))
}
