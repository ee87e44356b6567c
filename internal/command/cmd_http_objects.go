package command

import (
	"latlng/internal/access"
	"latlng/internal/engine"
)

// SetAll stores objects in one collection: all of them, or none.
type SetAll struct {
	Late int // the result: how many were older than the stored report

	key        []byte
	list       *engine.SetList
	onlyPoints bool
}

// NewSetAll takes over Sets that have no key yet. See [engine.NewSetList] for what they may be.
func NewSetAll(key []byte, sets []engine.Set) *SetAll {
	c := &SetAll{key: key, onlyPoints: true}
	for i := range sets {
		sets[i].Key = key
		presort(sets[i].Fields)
		c.onlyPoints = c.onlyPoints && isPoint(&sets[i].Value)
	}
	c.list = engine.NewSetList(sets)
	return c
}

func (*SetAll) row() string { return "SET" }

func (c *SetAll) run(x *call) error {
	if err := x.allowStoring(c.key, c.onlyPoints); err != nil {
		return err
	}
	return x.tx.PlaceAll(c.list, func(e engine.Effect) {
		if e == engine.Late {
			c.Late++
		}
	})
}

func isPoint(v *engine.Value) bool {
	_, _, _, bare := v.Geometry.Bare()
	return bare || !v.IsText && v.Geometry.Type() == "Point"
}

// allowStoring is allow for a command that the report role may run, as long as it only stores positions.
func (x *call) allowStoring(key []byte, onlyPositions bool) error {
	if onlyPositions {
		return x.user.AllowKey(access.Report, key)
	}
	return x.user.AllowKey(access.Write, key)
}

// DeleteObject deletes an object that must exist.
type DeleteObject struct{ Key, ID []byte }

func (*DeleteObject) row() string { return "DEL" }

func (c *DeleteObject) run(x *call) error {
	if err := x.allow(c.Key); err != nil {
		return err
	}
	return x.tx.Delete(c.Key, c.ID)
}
