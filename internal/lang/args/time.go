package args

import (
	"bytes"
	"time"
)

// ParseTime reads RFC 3339, including what package time refuses: a small t or z, and a leap second.
// Unix time has no room for one, so all of it counts as the last instant of its day, which keeps
// the times around it in order.
func ParseTime(text []byte) (t time.Time, ok bool) {
	if t.UnmarshalText(text) == nil {
		return t, true
	}
	const seconds = len("2006-01-02T15:04:")
	text = bytes.ToUpper(text) // a copy
	leap := len(text) > seconds && bytes.HasPrefix(text[seconds:], []byte("60"))
	if leap {
		copy(text[seconds:], "59")
	}
	if t.UnmarshalText(text) != nil {
		return time.Time{}, false
	}
	if !leap {
		return t, true
	}
	if hour, minute, _ := t.UTC().Clock(); hour != 23 || minute != 59 {
		return time.Time{}, false
	}
	return t.Truncate(time.Second).Add(time.Second - time.Nanosecond), true
}
