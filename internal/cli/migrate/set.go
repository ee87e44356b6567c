package migrate

import (
	"bytes"

	"latlng/internal/lang/args"
)

// A reducedSet is a logged SET without its expiry, and without its condition, which held or it would not be in the log.
type reducedSet struct {
	words   [][]byte
	expires bool
	// barePoint means that the value is a latitude and a longitude and no more, and that the fields are as they were written.
	barePoint bool
}

// reduceSet reuses the memory of words, which must go past the id.
func reduceSet(words [][]byte) reducedSet {
	set := reducedSet{words: words[:3]}
	var returns, mangled bool
	for rest := words[3:]; len(rest) > 0; {
		n, keep := 1, true
		switch word := rest[0]; {
		case args.Is(word, "POINT") && !returns:
			n, set.barePoint = 3, len(rest) < 4 || isAny(rest[3], "FIELD", "EX", "NX", "XX", "RETURN")
		case args.Is(word, "FIELD"):
			// AOFSHRINK writes fields as JSON, which has this for a byte that is not UTF-8.
			n, mangled = 3, mangled || len(rest) > 2 && bytes.Contains(rest[2], []byte(`\ufffd`))
		case args.Is(word, "OBJECT") && !returns:
			n, set.barePoint = 2, len(rest) > 1 && isBarePoint(rest[1])
		case isAny(word, "STRING", "HASH"):
			n = 2
		case args.Is(word, "EX"):
			n, keep, set.expires = 2, false, true
		case isAny(word, "NX", "XX"):
			keep = false
		case args.Is(word, "RETURN"):
			returns = true
		}
		if n = min(n, len(rest)); keep {
			set.words = append(set.words, rest[:n]...)
		}
		rest = rest[n:]
	}
	set.barePoint = set.barePoint && !mangled
	return set
}

// isBarePoint knows a point as AOFSHRINK spells it. An altitude or another member would take a second comma.
func isBarePoint(geojson []byte) bool {
	rest, ok := bytes.CutPrefix(geojson, []byte(`{"type":"Point","coordinates":[`))
	return ok && bytes.Count(rest, []byte(",")) == 1
}
