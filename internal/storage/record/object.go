package record

// A Form says how an object's value is stored.
type Form byte

// The forms of a value.
const (
	FormPoint   Form = iota // Lon and Lat
	FormPointZ              // Lon, Lat and Z
	FormGeoJSON             // Text, in normal form
	FormString              // Text
)

var formNames = []string{"point", "point_z", "geojson", "string"}

// SetObject stores an object whole, creating its collection if need be.
type SetObject struct {
	Key, ID     []byte
	Form        Form
	Lon, Lat, Z float64
	Text        []byte
	Fields      []byte // as filter.Fields packs them
	Deadline    int64
	At          int64 // the device's own time
	Fix         int64 // if not 0, the point is also a fix of the collection's history, at these Unix milliseconds
}

// SetFields replaces all of an object's fields.
type SetFields struct {
	Key, ID []byte
	Fields  []byte
}

// SetDeadline sets or clears an object's expiry.
type SetDeadline struct {
	Key, ID  []byte
	Deadline int64
}

// DeleteObject removes an object and ends its visits.
type DeleteObject struct{ Key, ID []byte }

// BeginDelete commits to deleting the objects whose ids match a glob, over several batches. Their
// DeleteObjects and events follow. If the log ends before EndDelete, whoever next writes to it goes on.
// A collection has one such delete at a time, and Flush ends them all.
type BeginDelete struct {
	Key, Pattern string
	Time         int64  // of its events
	Actor        string // the account of the user who asked for it
}

// EndDelete says that no object is left of the collection's BeginDelete.
type EndDelete struct{ Key string }

// DropCollection removes a collection and its history, and ends the visits of its objects.
type DropCollection struct{ Key []byte }

// RenameCollection moves a collection and its history, replacing any at To.
type RenameCollection struct{ Key, To []byte }

// Flush removes every collection, history, hook, visit and job.
type Flush struct{}

// Sequence says that hooks, events and jobs have used the numbers up to Last. Flush does not reset it.
type Sequence struct{ Last uint64 }

// Kind implements Record.
func (*SetObject) Kind() Kind { return KindSetObject }

// Kind implements Record.
func (*SetFields) Kind() Kind { return KindSetFields }

// Kind implements Record.
func (*SetDeadline) Kind() Kind { return KindSetDeadline }

// Kind implements Record.
func (*DeleteObject) Kind() Kind { return KindDeleteObject }

// Kind implements Record.
func (*DropCollection) Kind() Kind { return KindDropCollection }

// Kind implements Record.
func (*RenameCollection) Kind() Kind { return KindRenameCollection }

// Kind implements Record.
func (*Flush) Kind() Kind { return KindFlush }

// Kind implements Record.
func (*Sequence) Kind() Kind { return KindSequence }

// Kind implements Record.
func (*BeginDelete) Kind() Kind { return KindBeginDelete }

// Kind implements Record.
func (*EndDelete) Kind() Kind { return KindEndDelete }

func (r *SetObject) fields(c *codec) {
	if c.mode == decoding {
		*r = SetObject{} // the form leaves some fields unread
	}
	c.bytes("key", &r.Key)
	c.bytes("id", &r.ID)
	enum(c, "form", &r.Form, formNames)
	switch r.Form {
	case FormPoint, FormPointZ:
		c.float("lon", &r.Lon)
		c.float("lat", &r.Lat)
		if r.Form == FormPointZ {
			c.float("z", &r.Z)
		}
	default:
		c.bytes("text", &r.Text)
	}
	c.bytes("fields", &r.Fields)
	c.time("deadline", &r.Deadline)
	c.time("at", &r.At)
	if !c.omits(r.Fix == 0) {
		c.millis("fix", &r.Fix)
	}
}

func (r *SetFields) fields(c *codec) {
	c.bytes("key", &r.Key)
	c.bytes("id", &r.ID)
	c.bytes("fields", &r.Fields)
}

func (r *SetDeadline) fields(c *codec) {
	c.bytes("key", &r.Key)
	c.bytes("id", &r.ID)
	c.time("deadline", &r.Deadline)
}

func (r *DeleteObject) fields(c *codec) {
	c.bytes("key", &r.Key)
	c.bytes("id", &r.ID)
}

func (r *BeginDelete) fields(c *codec) {
	c.string("key", &r.Key)
	c.string("pattern", &r.Pattern)
	c.time("time", &r.Time)
	c.string("actor", &r.Actor)
}

func (r *EndDelete) fields(c *codec) { c.string("key", &r.Key) }

func (r *DropCollection) fields(c *codec) { c.bytes("key", &r.Key) }

func (r *RenameCollection) fields(c *codec) {
	c.bytes("key", &r.Key)
	c.bytes("to", &r.To)
}

func (*Flush) fields(*codec) {}

func (r *Sequence) fields(c *codec) { c.uint("last", &r.Last) }
