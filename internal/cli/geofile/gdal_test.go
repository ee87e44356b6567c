package geofile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"latlng/tests/harness"
)

// gdalFiles is a directory in which the real ogr2ogr writes.
type gdalFiles struct {
	t   *testing.T
	dir string
}

func newGDALFiles(t *testing.T) gdalFiles {
	t.Parallel()
	if _, err := exec.LookPath("ogr2ogr"); err != nil {
		harness.Missing(t, "ogr2ogr", "apt-get install gdal-bin")
	}
	return gdalFiles{t, t.TempDir()}
}

// write converts a Feature at latitude 1 and longitude 2.
func (g gdalFiles) write(name, properties string, args ...string) {
	source := harness.WriteFile(g.t, "in.geojson", at(`"properties":`+properties))
	if out, err := exec.Command("ogr2ogr", append([]string{filepath.Join(g.dir, name), source}, args...)...).CombinedOutput(); err != nil {
		g.t.Fatalf("%v: %s", err, out)
	}
}

func (g gdalFiles) content(name string) string {
	b, err := os.ReadFile(filepath.Join(g.dir, name))
	if err != nil {
		g.t.Fatal(err)
	}
	return string(b)
}

func (g gdalFiles) read(name string, o Options, want string) readCase {
	o.Path = filepath.Join(g.dir, name)
	return readCase{name, g.content(name), o, want}
}

func TestShapefiles(t *testing.T) {
	g := newGDALFiles(t)
	g.write("utm.shp", `{"NAME":"Zoë","n":5}`, "-t_srs", "EPSG:32631")
	g.write("bare.shp", `{"id":"a"}`)
	shp, shx, dbf := g.content("bare.shp"), g.content("bare.shx"), g.content("bare.dbf")
	runCases(t, []readCase{
		g.read("utm.shp", Options{}, "Zoë 1,2 n=5"),
		{"zipped, without .prj", zipped(t, "../-x/A.SHP", shp, "../-x/A.shx", shx, "../-x/A.dbf", dbf), Options{}, "a 1,2\nnote …no coordinate system…"},
		{"cut short", zipped(t, "a.shp", shp[:110], "a.shx", shx, "a.dbf", dbf), Options{}, "note …\nerror ogr2ogr could not read it all…"},
		{"not one", zipped(t, "a.shp", "<OGRVRTDataSource/>"), Options{}, "error …not what its name says"},
		{"piped", shp, Options{}, "error …several files…"},
	})
}

func TestGeoPackages(t *testing.T) {
	g := newGDALFiles(t)
	const odd = `x -sql "<a>&'`
	g.write("two.gpkg", `{"id":7,"name":"n"}`, "-nln", "first", "-t_srs", "EPSG:3857")
	g.write("two.gpkg", `{"name":"odd"}`, "-update", "-nln", odd)
	runCases(t, []readCase{
		g.read("two.gpkg", Options{}, `error …["first" "x…] with --layer`),
		g.read("two.gpkg", Options{Layer: odd}, "odd 1,2"),
		{"piped", g.content("two.gpkg"), Options{Layer: "first"}, `7 1,2 name="n"`},
	})
}

func TestAnUnknownHeightThroughGDAL(t *testing.T) {
	g := newGDALFiles(t)
	g.write("z.shp", `{"id":"a"}`, "-dim", "XYZ")
	const heightAt = 128 // after the headers of the file and the record, the type, x and y
	shp := g.content("z.shp")
	shp = shp[:heightAt] + "\x00\x00\x00\x00\x00\x00\xf8\x7f" + shp[heightAt+8:]
	file := zipped(t, "z.shp", shp, "z.shx", g.content("z.shx"), "z.dbf", g.content("z.dbf"), "z.prj", g.content("z.prj"))
	runCases(t, []readCase{{"NaN", file, Options{}, "a 1,2\nnote …without heights…"}})
}

func TestFlatGeobuf(t *testing.T) {
	g := newGDALFiles(t)
	g.write("-f.fgb", `{"name":"a","n":5}`)
	runCases(t, []readCase{g.read("-f.fgb", Options{}, "a 1,2 n=5")})
}

// Each is where the central meridian of UTM's zone 31 crosses the equator.
func TestOtherCoordinateSystems(t *testing.T) {
	newGDALFiles(t)
	named := func(coordinates string) string {
		return `{"crs":{"properties":{"name":"urn:ogc:def:crs:EPSG::32631"}},"features":[{"type":"Point","id":"a","coordinates":` + coordinates + "}]}"
	}
	const note = "\nnote …from EPSG:32631…"
	runCases(t, []readCase{
		{"CSV", "id,x,y,v\nfar,1e12,0,1\nb,?,0,1\na,500000,0,007", Options{CRS: "32631"}, "bad 2: …--crs\nbad 3: …\n" + `a 0,3 v="007"` + note + "\nnote …"},
		{"crs member", named("[500000,0,9]"), Options{}, "a 0,3,9" + note},
		{"SRID", "id,wkt\na,SRID=32631;POINT(500000 0)\nb,SRID=4326;POINT(1 2)", Options{}, "a 0,3\nbad 3: …EPSG:4326 here…" + note},
		{"mislabelled", named("[11,48]"), Options{}, "error …look like degrees…--crs EPSG:4326…"},
		{"unknown", "id,x,y\na,1,2", Options{CRS: "EPSG:1"}, "error ogr2ogr failed…"},
	})
}

func TestWithoutGDAL(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	const advice = "error reading …needs ogr2ogr…apt install gdal-bin…"
	runCases(t, []readCase{
		{"GeoPackage", geoPackage.magic, Options{}, advice},
		{"zipped shapefile", zipped(t, "a.shp", shapefile.magic), Options{}, advice},
		{"--crs", "id,x,y\na,1,2", Options{CRS: "EPSG:27700"}, advice},
		{"crs member", `{"crs":{"properties":{"name":"EPSG:27700"}},"features":[` + strings.Repeat(" ", headSize) + "]}", Options{}, advice},
	})
}
