// Mkbasemap makes the console's base map from Natural Earth's public-domain shapefiles at 1:10m.
// It needs GDAL's ogr2ogr. The committed files come from the copies in Debian 12's libmagics++-data:
//
//	apt-get download libmagics++-data && dpkg-deb -x libmagics++-data_*.deb /tmp/magics
//	go run ./internal/server/console/mkbasemap /tmp/magics/usr/share/magics/10m internal/server/console/web/basemap
//
// cities.json is an array of [name, latitude, longitude, rank], with the most prominent, of rank 0, first.
//
// land.bin holds rings, and borders.bin lines, as Go's signed varints. Each is its number of points,
// and then each point's longitude and latitude in steps of 1/200 of a degree, less those of the point before.
package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	stepsPerDegree = 200
	tolerance      = "0.007" // in degrees, for simplifying. The three files together must stay under 1 MB
)

type (
	point [2]float64
	line  []point
)

type feature[Coordinates any] struct {
	Geometry   struct{ Coordinates Coordinates }
	Properties struct {
		Name      string
		ScaleRank float64
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: mkbasemap SHAPEFILES OUTPUT")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(from, to string) error {
	land, landErr := read[[]line](from, "ne_10m_land", "-simplify", tolerance)
	borders, bordersErr := read[line](from, "ne_10m_admin_0_boundary_lines_land", "-simplify", tolerance)
	const places = "ne_10m_populated_places_simple"
	cities, citiesErr := read[point](from, places, "-oo", "ENCODING=CP1252", "-sql",
		"SELECT name, scalerank FROM "+places+" WHERE pop_max >= 100000 OR adm0cap = 1 ORDER BY scalerank, pop_max DESC")
	if err := errors.Join(landErr, bordersErr, citiesErr); err != nil {
		return err
	}

	var rings, lines, rows []byte
	for _, polygon := range land {
		for _, ring := range polygon.Geometry.Coordinates {
			rings = appendLine(rings, ring)
		}
	}
	for _, border := range borders {
		lines = appendLine(lines, border.Geometry.Coordinates)
	}
	for _, city := range cities {
		name, _ := json.Marshal(city.Properties.Name) // a string always encodes
		at := city.Geometry.Coordinates
		rows = fmt.Appendf(rows, ",\n[%s,%.3f,%.3f,%g]", name, at[1], at[0], city.Properties.ScaleRank)
	}
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(to, name), data, 0o644) }
	return errors.Join(write("land.bin", rings), write("borders.bin", lines),
		write("cities.json", fmt.Appendf(nil, "[%s\n]\n", bytes.TrimPrefix(rows, []byte(",")))))
}

// read gives the features of a shapefile, one for each part of a multiple geometry.
func read[Coordinates any](dir, name string, options ...string) ([]feature[Coordinates], error) {
	cmd := exec.Command("ogr2ogr", append(options, "-explodecollections", "-f", "GeoJSON", "/vsistdout/", filepath.Join(dir, name+".shp"))...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("ogr2ogr on %s: %w", name, err)
	}
	var all struct{ Features []feature[Coordinates] }
	err = json.Unmarshal(text, &all)
	return all.Features, err
}

func appendLine(dst []byte, points line) []byte {
	dst = binary.AppendVarint(dst, int64(len(points)))
	var last [2]int64
	for _, p := range points {
		for axis, degrees := range p {
			steps := int64(math.Round(degrees * stepsPerDegree))
			dst, last[axis] = binary.AppendVarint(dst, steps-last[axis]), steps
		}
	}
	return dst
}
