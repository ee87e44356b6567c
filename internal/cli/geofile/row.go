package geofile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// A Row is an object, or else the reason why some lines are not one.
type Row struct {
	Line int // 0 in a file that has no lines
	Object
	Err error

	source string // the row's own GeoJSON, if it has any
	listed bool   // that was an item of a collection
}

const (
	// maxFields keeps the search for a free name cheap.
	maxFields = 16384
	// maxHopeless is how many rows may show a fault of the whole file before any is good.
	maxHopeless = 10
)

// faultsOfAFile are those that are likely to be in every row if they are in the first few.
var faultsOfAFile = []error{errNotDegrees, errNoID, errNotGeoJSON, errNoTimeField, errNoTime}

// begin starts the next row.
func (r *reader) begin(line int) {
	r.rows++
	r.row = Row{Line: line, Object: Object{ID: r.As, Fields: r.row.Fields[:0]}}
	if r.RowIDs {
		r.row.ID = strconv.Itoa(r.rows)
	}
}

// finish hands over the row, which is bad if there is an error.
func (r *reader) finish(err error) error {
	if err == nil && r.At != "" && r.row.At.IsZero() {
		return r.finishTimed()
	}
	return r.emit(err)
}

const repeatedID = "an id is repeated, and the later row updates its object"

func (r *reader) emit(err error) error {
	r.row.Err = err
	switch {
	case err == nil:
		r.good++
		// With times, an id is meant to repeat.
		if !r.idsAreGiven() && r.At == "" && !r.Format.isXML() && !r.features {
			if r.keys.add(&r.row.Object); r.ids.add(r.row.ID) {
				r.note(repeatedID, r.row.ID)
			}
		}
	case r.good > 0:
	case isQuestion(err):
		return AtLine(r.row.Line, err)
	case slices.ContainsFunc(faultsOfAFile, func(fault error) bool { return errors.Is(err, fault) }):
		if r.hopeless++; r.hopeless == maxHopeless {
			return AtLine(r.row.Line, err)
		}
	}
	err = r.visit(&r.row)
	r.row.At = time.Time{}
	return err
}

// addField adds a field whose name is known to be free.
func (r *reader) addField(name, json string) {
	switch {
	case json == absent:
		r.noteOnStoring("a field of 0 takes no storage: GET leaves it out, and WHERE and FGET read it as 0", name)
	case nonFinite(json):
		r.noteOnStoring("NaN, +Inf and -Inf are stored as numbers", name)
	}
	r.row.Fields = append(r.row.Fields, Field{name, json})
}

// addProperties makes fields of what a feature or a waypoint holds.
func (r *reader) addProperties(properties []Field) error {
	if len(properties) > maxFields {
		return fmt.Errorf("more than %d properties", maxFields)
	}
	for i, p := range properties {
		// A new name gives way to any that a later property has of its own.
		name := freeName(p.Name, func(name string) bool {
			return r.row.hasField(name) || name != p.Name && slices.ContainsFunc(properties[i:], func(f Field) bool { return f.Name == name })
		})
		if name != p.Name && (!r.features || r.row.source == "") {
			r.note("a property with a reserved or repeated name is renamed", p.Name+" to "+name)
		}
		r.addField(name, p.JSON)
	}
	return nil
}

func namesOf(properties []Field) (names []string) {
	for _, p := range properties {
		names = append(names, p.Name)
	}
	return names
}
