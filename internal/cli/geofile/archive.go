package geofile

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// The limits on what is unpacked from an archive. They are checked against the sizes
// that it declares, and package zip fails as soon as a file outgrows its own.
const (
	maxUnpacked = 1 << 30
	maxRatio    = 250      // of unpacked to packed bytes; deflate can reach 1,000
	smallEnough = 32 << 20 // to have any ratio
)

var (
	archivedFormats = []string{".kml", ".shp", ".gpkg", ".fgb"}
	shapefileParts  = []string{".shp", ".shx", ".dbf", ".prj", ".cpg"}
)

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

func withoutExtension(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// readArchive reads a KMZ file, or a zipped file for GDAL.
func (r *reader) readArchive(source io.Reader) error {
	file, size, release, err := r.randomAccess(source)
	if err != nil {
		return err
	}
	defer release()
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return fmt.Errorf("this is a zip archive or a workbook, but damaged or cut short: %w", err)
	}
	parts, err := r.chooseEntries(archive.File)
	if err != nil {
		return err
	}
	main := parts[0].Name
	if extension(main) == ".shp" {
		parts = slices.DeleteFunc(slices.Clone(archive.File), func(f *zip.File) bool {
			return !strings.EqualFold(withoutExtension(f.Name), withoutExtension(main)) || !slices.Contains(shapefileParts, extension(f.Name))
		})
	}
	if err := checkUnpackedSize(parts, size); err != nil {
		return err
	}
	if extension(main) != ".kml" {
		return r.readByGDAL(func(ctx context.Context, dir string) (string, error) {
			return filepath.Join(dir, "data"+extension(main)), unpack(ctx, parts, dir)
		})
	}
	for _, part := range parts {
		kml, err := part.Open()
		if err != nil {
			return err
		}
		r.Format = KML
		err = r.readText(kml)
		if kml.Close(); err != nil {
			return err
		}
	}
	return nil
}

// randomAccess opens the file again or, if it is a stream, saves it.
func (r *reader) randomAccess(source io.Reader) (file *os.File, size int64, release func(), err error) {
	if info, err := os.Stat(r.Path); err == nil && info.Mode().IsRegular() {
		file, err := os.Open(r.Path)
		return file, info.Size(), func() { file.Close() }, err
	}
	if file, release, err = tempFile(); err != nil {
		return nil, 0, nil, err
	}
	if size, err = io.Copy(file, source); err != nil {
		release()
	}
	return file, size, release, err
}

// chooseEntries returns one file, or all the KML files of a KMZ. It takes --layer for itself, unless that is for a GeoPackage inside.
func (r *reader) chooseEntries(files []*zip.File) ([]*zip.File, error) {
	var found []*zip.File
	var names []string
	for _, f := range files {
		// macOS adds a hidden twin of each file.
		if slices.Contains(archivedFormats, extension(f.Name)) && !strings.HasPrefix(path.Base(f.Name), "._") {
			found, names = append(found, f), append(names, withoutExtension(f.Name))
		}
	}
	if found == nil {
		return nil, errors.New("this is a workbook, or a zip archive without KML, a shapefile, a GeoPackage or FlatGeobuf: unpack it, or save it as CSV")
	}
	if len(found) == 1 && (r.Layer == "" || extension(found[0].Name) == ".gpkg") {
		return found, nil
	}
	if r.Layer == "" && !slices.ContainsFunc(found, func(f *zip.File) bool { return extension(f.Name) != ".kml" }) {
		r.noteAt(0, fmt.Sprintf("the KML files %.200q are all read (--layer names one)", strings.Join(names, ", ")), "")
		return found, nil
	}
	found = slices.DeleteFunc(found, func(f *zip.File) bool {
		return !slices.Contains([]string{f.Name, withoutExtension(f.Name), withoutExtension(path.Base(f.Name))}, r.Layer)
	})
	if len(found) != 1 {
		return nil, whichLayer(names)
	}
	r.Layer = ""
	return found, nil
}

func checkUnpackedSize(files []*zip.File, archiveSize int64) error {
	var packed, unpacked float64
	for _, f := range files {
		packed, unpacked = packed+float64(f.CompressedSize64), unpacked+float64(f.UncompressedSize64)
	}
	if unpacked > maxUnpacked || unpacked > smallEnough && unpacked > maxRatio*min(packed, float64(archiveSize)) {
		return fmt.Errorf("the archive unpacks to %s, past the limit, which is %s or %d times its packed size: if you trust it, unpack it yourself",
			humanize.IBytes(uint64(min(unpacked, 1<<63))), humanize.IBytes(maxUnpacked), maxRatio)
	}
	return nil
}

// unpack names each file data, with its extension, so that no name in the archive becomes a path.
func unpack(ctx context.Context, files []*zip.File, dir string) error {
	for _, f := range files {
		packed, err := f.Open()
		if err == nil {
			err = errors.Join(save(filepath.Join(dir, "data"+extension(f.Name)), packed), packed.Close(), ctx.Err())
		}
		if err != nil {
			return fmt.Errorf("unpack %.100q: %w", f.Name, err)
		}
	}
	return nil
}
