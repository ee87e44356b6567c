package migrate

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/redcon"

	"latlng/internal/lang/args"
)

// maxWarnings bounds the notes about single commands. What matters of the rest is named at the end.
const maxWarnings = 10

// A replayer turns the commands of Tile38's log into writes to latlng.
type replayer struct {
	latlng   *client
	observer Observer

	batch batch
	err   error // the first failure, after which nothing is sent

	writes int64
	// changes counts what may have made a comparison stale: restarts, and all commands but deletes
	// of one thing. Tile38 logs those by itself as things expire, and they are safe to apply late.
	changes int64
	// expiring holds each collection that may have an object with an expiry.
	expiring map[string]bool
	areas    storedAreas
	awaited  map[int]*storedArea // by the place in batch of the GET that reads it
	warnings int
}

func newReplayer(latlng *client, observer Observer) *replayer {
	return &replayer{latlng: latlng, observer: observer, expiring: map[string]bool{}, areas: storedAreas{}, awaited: map[int]*storedArea{}}
}

func isAny(word []byte, names ...string) bool {
	for _, name := range names {
		if args.Is(word, name) {
			return true
		}
	}
	return false
}

// add takes one command, and may change its words.
func (r *replayer) add(words [][]byte) {
	name := words[0]
	if !isAny(name, "DEL", "DELHOOK", "DELCHAN") {
		r.changes++
	}
	switch {
	case args.Is(name, "SET"):
		kept, expires := plainSet(words)
		if expires && !r.expiring[string(words[1])] {
			r.expiring[string(words[1])] = true
		}
		r.write(kept)
	case isAny(name, "FSET", "DEL", "PDEL", "DROP", "JSET", "JDEL", "PERSIST"):
		r.write(words)
	case args.Is(name, "EXPIRE") && len(words) > 1:
		r.expiring[string(words[1])] = true
	case isAny(name, "RENAME", "RENAMENX") && len(words) == 3:
		if r.expiring[string(words[1])] {
			r.expiring[string(words[2])] = true
		}
		r.write(words)
	case args.Is(name, "FLUSHDB"):
		r.dropAll()
	case isAny(name, "SETHOOK", "SETCHAN"):
		if area := r.areas.define(words); area != nil {
			r.awaited[r.batch.len()] = area
			r.batch.add("GET", area.key, area.id)
		}
	case isAny(name, "DELHOOK", "DELCHAN", "PDELHOOK", "PDELCHAN"): // Tile38 lists what is left at the end
	default:
		r.warn(fmt.Sprintf("skipped the unknown command %.40q in Tile38's log", name))
	}
}

func (r *replayer) write(words [][]byte) {
	r.writes++
	r.batch.addWords(words)
}

// plainSet removes, in place, a SET's expiry, and its condition, which held or it would not be in the log.
func plainSet(words [][]byte) (kept [][]byte, expires bool) {
	kept = words[:min(3, len(words))]
	for rest, returns := words[len(kept):], false; len(rest) > 0; {
		n, keep := 1, true
		switch word := rest[0]; {
		case args.Is(word, "FIELD"):
			n = 3
		case isAny(word, "STRING", "HASH") || !returns && args.Is(word, "OBJECT"):
			n = 2
		case args.Is(word, "RETURN"):
			returns = true
		case args.Is(word, "EX"):
			n, keep, expires = 2, false, true
		case isAny(word, "NX", "XX"):
			keep = false
		}
		if n = min(n, len(rest)); keep {
			kept = append(kept, rest[:n]...)
		}
		rest = rest[n:]
	}
	return kept, expires
}

// restart prepares for a log that begins anew, and says nothing of what was deleted before.
func (r *replayer) restart() error {
	r.dropAll()
	r.areas.inherit()
	r.writes = 0
	r.changes++
	return r.flush()
}

// dropAll leaves latlng without collections. FLUSHDB would need an admin.
func (r *replayer) dropAll() {
	if r.flush() != nil {
		return
	}
	var keys redcon.RESP
	keys, r.err = r.latlng.do("KEYS", "*")
	for _, key := range texts(keys) {
		r.batch.add("DROP", key)
	}
}

// flush sends what has been added, and waits until latlng has stored it.
func (r *replayer) flush() error {
	if r.err == nil {
		err := r.latlng.each(&r.batch, r.settle)
		r.err = cmp.Or(r.err, err)
	}
	r.batch.reset()
	clear(r.awaited)
	return r.err
}

// settle only warns of a refused write, since a later one may replace it. The comparison has the last word.
func (r *replayer) settle(i int, reply redcon.RESP) {
	switch refusal := refusalOf(reply); {
	case refusal == nil:
		if area := r.awaited[i]; area != nil {
			area.geojson = reply.String()
		}
	case stopsAll(refusal):
		r.err = cmp.Or(r.err, fmt.Errorf("latlng refused a write: %w", refusal))
	case !strings.HasSuffix(refusal.Error(), " not found"): // a shrunk log repeats some writes
		words := r.batch.command(i)
		r.warn(fmt.Sprintf("latlng refused %.60q from Tile38's log: %v", words[:min(3, len(words))], refusal))
	}
}

func (r *replayer) warn(text string) {
	if r.warnings++; r.warnings <= maxWarnings {
		r.observer.Note(text)
	}
}
