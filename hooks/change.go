package hooks

import (
	"slices"

	"latlng/collection"
)

// A Command is the kind of write that an event reports.
type Command uint8

// The commands that raise events.
const (
	Set Command = iota
	FSet
	Del
	Drop
)

var commandNames = []string{"set", "fset", "del", "drop"}

func (c Command) String() string { return commandNames[c] }

type commandSet uint8

// parseCommands ignores words that it does not know, as Tile38 does.
func parseCommands(names []string) commandSet {
	var set commandSet
	for command, name := range commandNames {
		if names == nil || slices.Contains(names, name) {
			set |= 1 << command
		}
	}
	return set
}

func (s commandSet) has(c Command) bool { return s&(1<<c) != 0 }

// A Change is one write, before it is applied.
type Change struct {
	Command Command
	Key     []byte
	Old     *collection.Object // nil if the object is new, and for Drop
	New     *collection.Object // nil for Del and Drop
	Time    int64
	At      int64 // the device's time of this report, if it gave one
	Expired bool  // a Del that a deadline caused
	Unmoved bool  // a Set that only edits the object where it is, and so is no report from its device
}

func (c *Change) id() []byte {
	if c.New != nil {
		return c.New.ID
	}
	return c.Old.ID
}

// logicalTime is when the change was due, which for an expiry may be long past. A fence reports
// what was due before its own deadline, however late the timers run.
func (c *Change) logicalTime() int64 {
	if c.Expired {
		return c.Old.Deadline
	}
	return c.Time
}

// lastAlive is the time of the change, or the old object's deadline if a late timer ran after that.
func (c *Change) lastAlive() int64 {
	if c.Old.Deadline != 0 {
		return min(c.Time, c.Old.Deadline)
	}
	return c.Time
}

// placed reports whether o exists and has a position.
func placed(o *collection.Object) bool { return o != nil && !o.IsText && !o.Geometry.Empty() }
