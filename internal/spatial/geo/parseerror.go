package geo

import (
	"encoding/json"
	"errors"
	"fmt"
)

// A parseError is a fault in GeoJSON. Its text is Tile38's, which says little; Explain adds the reason.
type parseError struct{ text, reason string }

func (f *parseError) Error() string { return f.text }

// Explain adds what is wrong to an error of Parse, for callers that need not keep to Tile38's
// words. Any other error, or one already explained, is returned as it is.
func Explain(err error) error {
	if f, ok := errors.AsType[*parseError](err); ok {
		return errors.New(err.Error() + ": " + f.reason)
	}
	return err
}

// DescribeBadJSON says where and why text is not JSON.
func DescribeBadJSON(text []byte) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return fmt.Sprintf("not valid JSON at byte %d: %v", syntax.Offset, syntax)
	}
	return "not valid JSON"
}
