package positions

import "sync/atomic"

// A Format is a way to send positions.
type Format uint8

// The formats.
const (
	Objects Format = iota
	OsmAnd
	OwnTracks
)

var formatNames = [...]string{Objects: "objects", OsmAnd: "osmand", OwnTracks: "owntracks"}

func (f Format) String() string { return formatNames[f] }

// A Tally counts what has come in each Format.
type Tally [len(formatNames)]struct {
	Stored, Late, Ignored atomic.Int64 // items
	Refused               atomic.Int64 // requests, of users who had signed in
}
