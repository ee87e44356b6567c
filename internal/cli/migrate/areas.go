package migrate

import (
	"slices"

	"latlng/internal/lang/args"
	"latlng/internal/lang/query"
)

// A storedArea is the area of a fence that says GET key id. Tile38 copies the object when the fence is
// defined, and has no command that shows the copy. So it is read from latlng at that point of the log.
type storedArea struct {
	search  []string
	at      int // the index of GET in search
	key, id string
	geojson string // empty if there was no such object

	// inherited is set when the log has been rewritten since. The new one defines the fence again,
	// after the object as it is now, while the running Tile38 keeps its copy.
	inherited bool
}

// storedAreas is by the name of the hook or channel.
type storedAreas map[string]*storedArea

// define takes a SETHOOK or a SETCHAN, and returns the area whose object must now be read, if any.
func (s storedAreas) define(words [][]byte) *storedArea {
	if len(words) < 2 {
		return nil
	}
	name, search := string(words[1]), searchOf(words)
	at := storedAreaIndex(search)
	if at < 0 {
		delete(s, name)
		return nil
	}
	area := &storedArea{at: at, key: string(search[at+1]), id: string(search[at+2])}
	for _, word := range search {
		area.search = append(area.search, string(word))
	}
	if old := s[name]; old != nil && old.inherited && old.geojson != "" && slices.Equal(old.search, area.search) {
		old.inherited = false
		return nil
	}
	s[name] = area
	return area
}

func (s storedAreas) inherit() {
	for _, area := range s {
		area.inherited = true
	}
}

// searchOf returns what follows the name, the endpoints and the options of a SETHOOK or a SETCHAN.
func searchOf(words [][]byte) [][]byte {
	i := 2
	if args.Is(words[0], "SETHOOK") {
		i++
	}
	for i < len(words) {
		switch {
		case args.Is(words[i], "META"):
			i += 3
		case args.Is(words[i], "EX"):
			i += 2
		default:
			return words[i:]
		}
	}
	return nil
}

// storedAreaIndex finds the GET that is a fence's area, or returns -1. The word may also be a key, a
// pattern or a value, so the test is whether the grammar takes another area in its place.
func storedAreaIndex(search [][]byte) int {
	box := [][]byte{[]byte("BOUNDS"), {'0'}, {'0'}, {'1'}, {'1'}}
	options := query.Options{Fence: true, Script: func(string) (string, bool) { return "return true", true }}
	for i := range max(0, len(search)-2) {
		if args.Is(search[i], "GET") {
			if _, err := query.Parse(slices.Concat(search[:i], box, search[i+3:]), options); err == nil {
				return i
			}
		}
	}
	return -1
}
