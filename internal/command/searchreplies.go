package command

import (
	"encoding/base64"
	"maps"
	"slices"

	"latlng/internal/lang/filter"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/resp"
)

// listNames is what JSON calls the results of each form.
var listNames = [...]string{
	query.Objects: "objects", query.IDs: "ids", query.Points: "points", query.Bounds: "bounds", query.Hashes: "hashes",
}

// write describes the reply to a search.
func (r *results) write(w *resp.Writer) (err error) {
	if r.query.Output.Form == query.Count {
		w.Name("count").Int(int64(r.page.Count))
		w.Extra("cursor").Int(0)
		return nil
	}
	w.Record()
	w.Int(int64(r.page.Cursor)) // first in RESP, and last in JSON
	if r.query.Output.Form == query.Tile {
		err = r.writeTile(w)
	} else {
		err = r.writeList(w)
	}
	w.Extra("count").Int(int64(r.page.Count))
	w.Extra("cursor").Int(int64(r.page.Cursor))
	w.End()
	return err
}

func (r *results) writeList(w *resp.Writer) error {
	var names []string
	if len(r.names) > 0 {
		names = slices.Sorted(maps.Keys(r.names))
		w.Extra("fields").Array()
		for _, name := range names {
			w.String(name)
		}
		w.End()
	}
	w.Name(listNames[r.query.Output.Form]).Array()
	for id := range r.ids.all {
		if w.Full() || r.call.expired() {
			break
		}
		r.writeItem(w, id, names)
	}
	w.End()
	if r.call.expired() {
		return ErrTimeout
	}
	return nil
}

func (r *results) writeItem(w *resp.Writer, id []byte, names []string) {
	q := r.query
	if q.Output.Form == query.IDs && !q.Distance && !q.WithTime {
		w.Bulk(id)
		return
	}
	o := r.object(id)
	w.Record()
	w.Name("id").Bulk(id)
	if q.Output.Form != query.IDs {
		o.Geometry = q.Clip(o.Geometry)
		writeValue(w, o, q.Output)
	}
	switch {
	case names != nil:
		writeFieldRow(w, o.Fields, names)
	case r.showsFields() && len(o.Fields) > 0:
		writeFields(w, o.Fields)
	}
	if q.Distance {
		w.Name("distance").Float(geo.Distance(q.Center, o.Geometry))
	}
	if q.WithTime {
		writeDeviceTime(w, o)
	}
	w.End()
}

// writeFieldRow writes JSON's array of values, parallel to the page's names and padded with 0.
func writeFieldRow(w *resp.Writer, fields filter.Fields, names []string) {
	w.Name("fields").Array()
	for name, value := range fields.All() {
		for ; names[0] != string(name); names = names[1:] {
			w.Int(0)
		}
		w.JSON(value.AppendJSON)
		names = names[1:]
	}
	for range names {
		w.Int(0)
	}
	w.End()
}

func (r *results) writeTile(w *resp.Writer) error {
	tile, err := r.query.NewTile()
	if err != nil {
		return err
	}
	for id := range r.ids.all {
		if r.call.expired() {
			return ErrTimeout
		}
		tile.Add(id, r.object(id).Geometry)
	}
	encoded, err := tile.Encode()
	if w.Format().JSON {
		encoded = base64.RawStdEncoding.AppendEncode(nil, encoded)
	}
	w.Name("mvt").Bulk(encoded)
	return err
}
