package geofile

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"latlng/internal/spatial/geo"
)

// batchSize is how much text is scanned before its elements are handed over.
const batchSize = 64 << 10

// element is an XML element, without its namespaces.
type element struct {
	name, text string
	line       int
	attributes []xml.Attr
	children   []element
}

// take removes the children that have a name, and returns them.
func (e *element) take(name string) (taken []element) {
	e.children = slices.DeleteFunc(e.children, func(child element) bool {
		if child.name == name {
			taken = append(taken, child)
		}
		return child.name == name
	})
	return taken
}

// child returns the first of a name, or else an empty element.
func (e *element) child(name string) *element {
	if i := slices.IndexFunc(e.children, func(child element) bool { return child.name == name }); i >= 0 {
		return &e.children[i]
	}
	return new(element)
}

func (e *element) attribute(name string) string {
	for _, a := range e.attributes {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// An entry is a child of a container, such as <gpx> or KML's <Folder>, that is no container itself.
type entry struct {
	element
	folder string // the name of the innermost Folder around it
}

// readAhead scans on another goroutine, since XML costs as much as all the rest of an import.
// That goroutine alone uses the text, and ends with the loop.
func readAhead(t *text, format Format, containers []string) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		batches, stop := make(chan []entry, 1), make(chan struct{})
		var scanning sync.WaitGroup
		defer scanning.Wait()
		defer close(stop)
		var err error // set before batches is closed
		scanning.Go(func() {
			defer close(batches)
			for s := newScanner(t, format, containers); err == nil; {
				var batch []entry
				batch, err = s.batch()
				select {
				case batches <- batch:
				case <-stop:
					return
				}
			}
		})
		for batch := range batches {
			for _, e := range batch {
				if !yield(e, nil) {
					return
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(entry{}, err)
		}
	}
}

// scanner splits XML into entries.
type scanner struct {
	*xml.Decoder
	text       *text
	format     Format
	containers []string
	rooted     bool     // the first container has begun
	folders    []string // the names of the open Folders, after "" for none
	chars      []byte   // the text so far of the open elements, outermost first
}

func newScanner(t *text, format Format, containers []string) *scanner {
	d := xml.NewDecoder(t)
	// The text is UTF-8 by now, whatever its declaration says.
	d.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	d.Entity = xml.HTMLEntity // which descriptions are full of
	return &scanner{Decoder: d, text: t, format: format, containers: containers, folders: []string{""}}
}

// batch returns some entries, even beside an error, which is io.EOF after the last.
func (s *scanner) batch() (entries []entry, _ error) {
	for end := s.InputOffset() + batchSize; s.InputOffset() < end; {
		line := s.text.lineAt(s.InputOffset())
		token, err := s.Token()
		switch start, isStart := token.(xml.StartElement); {
		case errors.Is(err, io.EOF) && !s.rooted:
			return nil, fmt.Errorf("there is no <%s> element", s.format)
		case err != nil:
			return entries, err
		case !isStart:
			if end, ok := token.(xml.EndElement); ok && end.Name.Local == "Folder" {
				s.folders = s.folders[:len(s.folders)-1]
			}
		case slices.Contains(s.containers, start.Name.Local):
			if s.rooted = true; start.Name.Local == "Folder" {
				s.folders = append(s.folders, "")
			}
		case !s.rooted && start.Name.Local != "Placemark":
			return nil, fmt.Errorf("line %d: neither GPX nor KML: the file begins with <%s>; convert it first, "+
				"as with ogr2ogr -t_srs EPSG:4326 out.geojson FILE", line, start.Name.Local)
		default:
			e, err := s.element(start, 0)
			if err != nil {
				return entries, err
			}
			folder := &s.folders[len(s.folders)-1]
			if s.rooted = true; e.name == "name" && len(s.folders) > 1 && *folder == "" {
				*folder = e.text
			}
			e.line = line
			entries = append(entries, entry{e, *folder})
		}
	}
	return entries, nil
}

func (s *scanner) element(start xml.StartElement, depth int) (element, error) {
	e := element{name: start.Name.Local, attributes: start.Attr}
	if e.line, _ = s.InputPos(); depth > geo.MaxDepth {
		return e, fmt.Errorf("line %d: elements are nested more than %d deep", e.line, geo.MaxDepth)
	}
	for own := len(s.chars); ; {
		token, err := s.Token()
		if err != nil {
			return e, err
		}
		switch token := token.(type) {
		case xml.CharData:
			s.chars = append(s.chars, token...)
		case xml.StartElement:
			child, err := s.element(token, depth+1)
			if err != nil {
				return e, err
			}
			e.children = append(e.children, child)
		case xml.EndElement:
			e.text, s.chars = string(bytes.TrimSpace(s.chars[own:])), s.chars[:own]
			return e, nil
		}
	}
}
