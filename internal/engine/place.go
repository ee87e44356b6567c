package engine

import "errors"

// An Effect is what a Set did to its object's value.
type Effect uint8

// The effects of a Set.
const (
	Skipped   Effect = iota // its condition did not hold
	Late                    // the object has had a later report
	Created                 // the object is new
	Changed                 // the object had another value
	Unchanged               // it was stored again at the same point
)

// Place is Set for a caller that counts effects. One that is skipped or late is no error.
func (tx *Tx) Place(s *Set) (Effect, error) {
	switch err := tx.Set(s); {
	case err == nil && tx.change.Old == nil:
		return Created, nil
	case err == nil && !s.IsText && !tx.old.IsText && tx.old.Geometry == s.Geometry:
		return Unchanged, nil
	case err == nil:
		return Changed, nil
	case errors.Is(err, ErrStale):
		return Late, nil
	case absent(err), errors.Is(err, ErrIDExists):
		return Skipped, nil
	default:
		return Skipped, err
	}
}

func absent(err error) bool { return errors.Is(err, ErrKeyNotFound) || errors.Is(err, ErrIDNotFound) }
