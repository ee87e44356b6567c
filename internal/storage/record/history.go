package record

import "time"

// SetHistory says how long a collection's fixes are kept. The collection need not exist. A retention
// of 0 discards its history.
type SetHistory struct {
	Key       []byte
	Retention time.Duration
}

// AddFix puts a late report in a track. The fix of any other is a part of its SetObject.
type AddFix struct {
	Key, ID  []byte
	Time     int64 // in Unix milliseconds
	Lon, Lat float64
}

// TrackChunks is a part of a track in a snapshot, as package track stores it.
type TrackChunks struct {
	Key, ID     []byte
	Left        int
	Index, Data []byte
}

// ForgetTrack removes one object's fixes.
type ForgetTrack struct{ Key, ID []byte }

// CutHistory removes a collection's fixes from before a time.
type CutHistory struct {
	Key    []byte
	Before int64 // in Unix milliseconds
}

// Kind implements Record.
func (*SetHistory) Kind() Kind { return KindSetHistory }

// Kind implements Record.
func (*AddFix) Kind() Kind { return KindAddFix }

// Kind implements Record.
func (*TrackChunks) Kind() Kind { return KindTrackChunks }

// Kind implements Record.
func (*ForgetTrack) Kind() Kind { return KindForgetTrack }

// Kind implements Record.
func (*CutHistory) Kind() Kind { return KindCutHistory }

func (r *SetHistory) fields(c *codec) {
	c.bytes("key", &r.Key)
	c.duration("retention", &r.Retention)
}

func (r *AddFix) fields(c *codec) {
	c.bytes("key", &r.Key)
	c.bytes("id", &r.ID)
	c.millis("time", &r.Time)
	c.float("lon", &r.Lon)
	c.float("lat", &r.Lat)
}

func (r *TrackChunks) fields(c *codec) {
	c.bytes("key", &r.Key)
	c.bytes("id", &r.ID)
	c.int("left", &r.Left)
	c.binary("index", &r.Index)
	c.binary("data", &r.Data)
}

func (r *ForgetTrack) fields(c *codec) {
	c.bytes("key", &r.Key)
	c.bytes("id", &r.ID)
}

func (r *CutHistory) fields(c *codec) {
	c.bytes("key", &r.Key)
	c.millis("before", &r.Before)
}
