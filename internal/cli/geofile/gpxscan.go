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

// An entry is a child of <gpx>.
type entry struct {
	element
	line int
}

// readAhead scans on another goroutine, since XML costs as much as all the rest of an import.
// That goroutine alone uses the text, and ends with the loop.
func readAhead(t *text) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		batches, stop := make(chan []entry, 1), make(chan struct{})
		var scanning sync.WaitGroup
		defer scanning.Wait()
		defer close(stop)
		var err error // set before batches is closed
		scanning.Go(func() {
			defer close(batches)
			for s := newScanner(t); err == nil; {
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

// scanner splits GPX into entries.
type scanner struct {
	*xml.Decoder
	text   *text
	rooted bool   // <gpx> has begun
	chars  []byte // the text so far of the open elements, outermost first
}

func newScanner(t *text) *scanner {
	d := xml.NewDecoder(t)
	// The text is UTF-8 by now, whatever its declaration says.
	d.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	return &scanner{Decoder: d, text: t}
}

// batch returns some entries, even beside an error, which is io.EOF after the last.
func (s *scanner) batch() (entries []entry, _ error) {
	for end := s.InputOffset() + batchSize; s.InputOffset() < end; {
		line := s.text.lineAt(s.InputOffset())
		token, err := s.Token()
		switch start, isStart := token.(xml.StartElement); {
		case errors.Is(err, io.EOF) && !s.rooted:
			return nil, errors.New("not GPX: there is no <gpx> element")
		case err != nil:
			return entries, err
		case !isStart:
		case start.Name.Local == "gpx":
			s.rooted = true
		case !s.rooted:
			return nil, fmt.Errorf("line %d: not GPX: the file begins with <%s>; %s", line, start.Name.Local, convertAdvice)
		default:
			e, err := s.element(start, 0)
			if err != nil {
				return entries, err
			}
			entries = append(entries, entry{e, line})
		}
	}
	return entries, nil
}

func (s *scanner) element(start xml.StartElement, depth int) (element, error) {
	e := element{name: start.Name.Local, attributes: start.Attr}
	if depth > geo.MaxDepth {
		line, _ := s.InputPos()
		return e, fmt.Errorf("line %d: elements are nested more than %d deep", line, geo.MaxDepth)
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
