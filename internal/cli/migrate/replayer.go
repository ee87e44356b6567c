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

	// One batch is filled while latlng stores the one before.
	filling, sent *writeBatch
	done          chan error // of sent; nil once that is settled
	err           error      // the first failure, after which nothing is sent

	writes int64
	// changes counts what may have made a comparison stale: restarts, and all commands but deletes
	// of one thing. Tile38 logs those by itself as things expire, and they are safe to apply late.
	changes int64
	// expiring holds each collection that may have an object with an expiry.
	expiring keySet
	// doubtful holds each collection of which the log may not tell all: it had a value from which JDEL
	// could remove something, a write that latlng refused, or one that a shrunk log cannot safely repeat.
	doubtful keySet
	areas    storedAreas
	warnings int
}

type writeBatch struct {
	batch
	awaited map[int]*storedArea // by the place of the GET that reads it
	notable []placedReply       // the errors and the strings among the replies
}

type placedReply struct {
	place int
	reply redcon.RESP
}

type keySet map[string]bool

// add allocates only for a new key.
func (s keySet) add(key []byte) {
	if !s[string(key)] {
		s[string(key)] = true
	}
}

func newReplayer(latlng *client, observer Observer) *replayer {
	return &replayer{
		latlng: latlng, observer: observer, expiring: keySet{}, doubtful: keySet{}, areas: storedAreas{},
		filling: &writeBatch{awaited: map[int]*storedArea{}}, sent: &writeBatch{awaited: map[int]*storedArea{}},
	}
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
	case args.Is(name, "SET") && len(words) > 3:
		set := reduceSet(words)
		if set.expires {
			r.expiring.add(words[1])
		}
		if !set.barePoint {
			r.doubtful.add(words[1])
		}
		r.write(set.words)
	case isAny(name, "FSET", "DEL", "PDEL", "DROP", "PERSIST"):
		r.write(words)
	case isAny(name, "JSET", "JDEL") && len(words) > 1:
		r.doubtful.add(words[1])
		r.write(words)
	case args.Is(name, "EXPIRE") && len(words) > 1:
		r.expiring.add(words[1])
	case isAny(name, "RENAME", "RENAMENX") && len(words) == 3:
		if r.expiring[string(words[1])] {
			r.expiring.add(words[2])
		}
		r.doubtful.add(words[1])
		r.doubtful.add(words[2])
		r.write(words)
	case args.Is(name, "FLUSHDB"):
		r.dropAll()
	case isAny(name, "SETHOOK", "SETCHAN"):
		if area := r.areas.define(words); area != nil {
			r.filling.awaited[r.filling.len()] = area
			r.filling.add("GET", area.key, area.id)
		}
	case isAny(name, "DELHOOK", "DELCHAN", "PDELHOOK", "PDELCHAN"): // Tile38 lists what is left at the end
	default:
		r.doubtful.add(words[min(1, len(words)-1)])
		r.warn(fmt.Sprintf("skipped the unknown command %.40q in Tile38's log", name))
	}
}

func (r *replayer) write(words [][]byte) {
	r.writes++
	r.filling.addWords(words)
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
		r.filling.add("DROP", key)
	}
}

// send starts what has been added on its way, once latlng has stored what went before.
func (r *replayer) send() error {
	if r.wait() == nil && r.filling.len() > 0 {
		b, done := r.filling, make(chan error, 1)
		r.filling, r.sent, r.done = r.sent, b, done
		go func() {
			done <- r.latlng.each(&b.batch, func(i int, reply redcon.RESP) {
				if reply.Type == redcon.Error || reply.Type == redcon.Bulk {
					b.notable = append(b.notable, placedReply{i, reply})
				}
			})
		}()
	}
	r.filling.reset()
	clear(r.filling.awaited)
	return r.err
}

func (r *replayer) wait() error {
	if r.done != nil {
		err := <-r.done
		for _, n := range r.sent.notable {
			r.settle(n.place, n.reply)
		}
		r.err, r.done, r.sent.notable = cmp.Or(r.err, err), nil, nil
	}
	return r.err
}

// flush returns once latlng has stored all that was added, and so leaves its connection free.
func (r *replayer) flush() error { return cmp.Or(r.send(), r.wait()) }

// settle only warns of a refused write, since a later one may replace it. The comparison has the last word.
func (r *replayer) settle(i int, reply redcon.RESP) {
	switch refusal := refusalOf(reply); {
	case refusal == nil:
		if area := r.sent.awaited[i]; area != nil {
			area.geojson = reply.String()
		}
	case stopsAll(refusal):
		r.err = cmp.Or(r.err, fmt.Errorf("latlng refused a write: %w", refusal))
	case !strings.HasSuffix(refusal.Error(), " not found"): // a shrunk log repeats some writes
		words := r.sent.command(i)
		r.doubtful[words[min(1, len(words)-1)]] = true
		r.warn(fmt.Sprintf("latlng refused %.60q from Tile38's log: %v", words[:min(3, len(words))], refusal))
	}
}

func (r *replayer) warn(text string) {
	if r.warnings++; r.warnings <= maxWarnings {
		r.observer.Note(text)
	}
}
