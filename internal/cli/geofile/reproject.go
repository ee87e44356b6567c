package geofile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
)

// declaredCRS returns the code of a system for GDAL, if the file names one by its first good row.
func (r *reader) declaredCRS() string {
	enough := errors.New("enough")
	err := r.rehearse(bytes.NewReader(r.text.head), nil, func(row *Row) error {
		if _, foreign := errors.AsType[foreignCRS](row.Err); foreign {
			return row.Err
		} else if row.Err == nil {
			return enough
		}
		return nil
	})
	foreign, _ := errors.AsType[foreignCRS](err)
	return foreign.code
}

// rehearse reads some UTF-8 as r would, and leaves r as it is.
func (r *reader) rehearse(source io.Reader, convert conversion, visit func(*Row) error) error {
	double, err := newReader(r.Options, visit)
	if err != nil {
		return err
	}
	if double.text, err = newText(source, "utf-8"); err != nil {
		return err
	}
	double.convert, double.declared = convert, r.declared
	return double.readFormat()
}

// readReprojected reads the text twice: once to list its positions for ogr2ogr, and then with what they became.
// So ids, fields, notes and line numbers are the same in any coordinate system.
func (r *reader) readReprojected(code string) error {
	if err := needGDAL("the coordinate system " + code); err != nil {
		return err
	}
	saved, release, err := tempFile()
	if err != nil {
		return err
	}
	defer release()
	converted, release, err := tempFile()
	if err != nil {
		return err
	}
	defer release()
	if _, err := io.Copy(saved, r.text.source); err != nil {
		return readFault(0, err)
	}
	if err := inTempDir(func(ctx context.Context, dir string) error { return r.reproject(ctx, code, saved, converted, dir) }); err != nil {
		return err
	}
	if err := errors.Join(rewind(saved), rewind(converted)); err != nil {
		return err
	}
	if r.text, err = newText(saved, "utf-8"); err != nil {
		return err
	}
	r.noteAt(0, "ogr2ogr converts the coordinates from "+code+" to WGS 84", "")
	r.convert = replay(converted)
	return r.readFormat()
}

// reproject writes the text's positions in WGS 84, as CSV with a longitude, a latitude and the position's number.
func (r *reader) reproject(ctx context.Context, code string, text, out *os.File, dir string) error {
	list, err := os.Create(filepath.Join(dir, "positions.csv"))
	if err != nil {
		return err
	}
	defer list.Close()
	w, count := bufio.NewWriter(list), 0
	fmt.Fprintln(w, "n,x,y")
	var first [2]float64
	allDegrees := true
	if err := rewind(text); err != nil {
		return err
	}
	// The second reading meets the same faults, and reports them.
	_ = r.rehearse(text, func(x, y float64) (lon, lat float64) {
		if count++; count == 1 {
			first = [2]float64{x, y}
		}
		allDegrees = allDegrees && math.Abs(x) <= longitude.limit && math.Abs(y) <= latitude.limit
		fmt.Fprintf(w, "%d,%v,%v\n", count, x, y)
		return 0, 0
	}, func(*Row) error { return ctx.Err() })
	if err := w.Flush(); err != nil || count == 0 {
		return err
	}
	complaints, err := ogr2ogr(ctx, out, "-f", "CSV", "-lco", "GEOMETRY=AS_XY", "/vsistdout/", list.Name(), "-oo", "X_POSSIBLE_NAMES=x", "-oo", "Y_POSSIBLE_NAMES=y",
		"-oo", "KEEP_GEOM_COLUMNS=NO", "-s_srs", code, "-t_srs", "EPSG:4326", "-skipfailures")
	if err == nil {
		err = rewind(out)
	}
	if err != nil {
		return err
	}
	switch lon, lat := replay(out)(first[0], first[1]); {
	case math.IsNaN(lon) && count == 1:
		return fmt.Errorf("ogr2ogr cannot convert the position from %s: %s", code, complaints)
	case r.declared != "" && allDegrees && math.Hypot(lon-first[0], lat-first[1]) > 1:
		return fmt.Errorf("the file names the coordinate system %s, but its coordinates look like degrees: give --crs EPSG:4326 or --crs %s", code, code)
	}
	return nil
}

// replay gives the positions that reproject wrote, in their order, and NaN for those that GDAL skipped.
func replay(converted io.Reader) conversion {
	rows := newRecords(converted, ',')
	var asked, ready int // the numbers of two positions
	var lon, lat float64
	return func(_, _ float64) (float64, float64) {
		for asked++; ready < asked; {
			cells, err := rows.next()
			if err != nil {
				break
			}
			var lonErr, latErr error
			lon, lonErr = strconv.ParseFloat(cellAt(cells, 0), 64)
			lat, latErr = strconv.ParseFloat(cellAt(cells, 1), 64)
			if lonErr == nil && latErr == nil { // unlike in the header
				ready, _ = strconv.Atoi(cellAt(cells, 2))
			}
		}
		if ready != asked {
			return math.NaN(), math.NaN()
		}
		return tidy(lon), tidy(lat)
	}
}
