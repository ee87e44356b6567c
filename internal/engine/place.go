package engine

import "errors"

// An Effect is what a Set did to its object's value.
type Effect uint8

// The effects of a Set.
const (
	Skipped   Effect = iota // its condition did not hold, or it came late
	Created                 // the object is new
	Changed                 // the object had another value
	Unchanged               // it was stored again at the same point
)

// Place is Set for a caller that counts effects. A skipped Set is no error.
func (tx *Tx) Place(s *Set) (Effect, error) {
	switch err := tx.Set(s); {
	case err == nil && tx.change.Old == nil:
		return Created, nil
	case err == nil && !s.IsText && !tx.old.IsText && tx.old.Geometry == s.Geometry:
		return Unchanged, nil
	case err == nil:
		return Changed, nil
	case absent(err), errors.Is(err, ErrIDExists), errors.Is(err, ErrStale):
		return Skipped, nil
	default:
		return Skipped, err
	}
}

func absent(err error) bool { return errors.Is(err, ErrKeyNotFound) || errors.Is(err, ErrIDNotFound) }

// PlaceAll makes the Sets in order. It passes the effect of each to note.
func (tx *Tx) PlaceAll(sets []Set, note func(Effect)) error {
	for i := range sets {
		if err := tx.SettledID(sets[i].Key, sets[i].ID); err != nil {
			return err
		}
	}
	defer tx.Use(tx.prepared)
	tx.Use(nil) // after the first write it is too late for a Delay
	for i := range sets {
		effect, err := tx.Place(&sets[i])
		if err != nil {
			return err
		}
		note(effect)
	}
	return nil
}

// DeleteAll removes the objects that exist among some ids, and counts them.
func (tx *Tx) DeleteAll(key []byte, ids [][]byte) (deleted int, err error) {
	for _, id := range ids {
		if err := tx.SettledID(key, id); err != nil {
			return 0, err
		}
	}
	defer tx.Use(tx.prepared)
	tx.Use(nil) // after the first write it is too late for a Delay
	for _, id := range ids {
		if err := tx.Delete(key, id); err == nil {
			deleted++
		} else if !absent(err) {
			return deleted, err
		}
	}
	return deleted, nil
}
