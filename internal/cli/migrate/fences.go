package migrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/redcon"

	"latlng/internal/destination/redact"
)

// A fence is a hook or a channel, as HOOKS or CHANS lists it.
type fence struct {
	isHook       bool
	name, key    string
	urls         []string
	search, meta []string
	ttl          int64 // in whole seconds; -1 for none
}

func (f *fence) String() string {
	if f.isHook {
		return fmt.Sprintf("hook %q", f.name)
	}
	return fmt.Sprintf("channel %q", f.name)
}

// listFences leaves out expiries, which RESP does not show.
func listFences(server *client) (all []fence, err error) {
	for _, command := range []string{"HOOKS", "CHANS"} {
		reply, err := server.do(command, "*")
		if err != nil {
			return nil, err
		}
		for _, row := range elements(reply) {
			all = append(all, fence{
				isHook: command == "HOOKS", name: element(row, 0).String(), key: element(row, 1).String(),
				urls: texts(element(row, 2)), search: texts(element(row, 3)), meta: texts(element(row, 4)), ttl: -1,
			})
		}
	}
	return all, nil
}

// readFences lists Tile38's fences with their expiries.
func readFences(tile38 *client) ([]fence, error) {
	var b batch
	b.add("HOOKS", "*")
	b.add("CHANS", "*")
	// This goes first, so that a fence which expires in between is left out and not made permanent.
	listings, err := inJSON(tile38, &b)
	if err != nil {
		return nil, err
	}
	ttls := map[string]int64{}
	for _, row := range slices.Concat(listings[0].Get("hooks").Array(), listings[1].Get("chans").Array()) {
		if ttl := row.Get("ttl"); ttl.Exists() {
			ttls[row.Get("name").Str] = ttl.Int()
		}
	}
	fences, err := listFences(tile38)
	for i := range fences {
		if ttl, ok := ttls[string([]rune(fences[i].name))]; ok { // JSON has U+FFFD for a byte that is not UTF-8
			fences[i].ttl = ttl
		}
	}
	return fences, err
}

// inJSON runs a batch with OUTPUT json, which shows some things that RESP does not.
func inJSON(server *client, b *batch) ([]gjson.Result, error) {
	if _, err := server.do("OUTPUT", "json"); err != nil {
		return nil, err
	}
	replies := make([]gjson.Result, b.len())
	if err := server.each(b, func(i int, reply redcon.RESP) { replies[i] = gjson.ParseBytes(reply.Data) }); err != nil {
		return nil, err
	}
	_, err := server.do("OUTPUT", "resp")
	return replies, err
}

// definition returns the command that makes the fence.
func (f *fence) definition() []string {
	words := []string{"SETCHAN", f.name}
	if f.isHook {
		words = []string{"SETHOOK", f.name, strings.Join(f.urls, ",")}
	}
	for pair := range slices.Chunk(f.meta, 2) {
		words = append(append(words, "META"), pair...)
	}
	if f.ttl >= 0 {
		words = append(words, "EX", secondsLeft(f.ttl))
	}
	return append(words, f.search...)
}

// secondsLeft undoes Tile38's rounding down, so that nothing expires early.
func secondsLeft(ttl int64) string { return decimal(ttl + 1) }

// explain words a refusal without the endpoints, which may hold passwords.
func (f *fence) explain(refusal error) string {
	reason := refusal.Error()
	for _, url := range f.urls {
		if f.isHook && url != "" {
			reason = strings.ReplaceAll(reason, url, redact.Hidden)
		}
	}
	return fmt.Sprintf("%v: %s", f, reason)
}

// defineFences makes the fences in latlng, and adds the outcome to a result.
func defineFences(latlng *client, fences []fence, areas storedAreas, observer Observer, result *Result) error {
	var b batch
	var sent []fence
	for _, f := range fences {
		if area := areas[f.name]; area != nil && slices.Equal(area.search, f.search) {
			if area.geojson == "" {
				result.Problems = append(result.Problems, fmt.Sprintf("%v: its area is object %q of %q, which is gone", &f, area.id, area.key))
				continue
			}
			if now, err := latlng.do("GET", area.key, area.id); err != nil {
				return err
			} else if now.String() != area.geojson {
				observer.Note(fmt.Sprintf("%v keeps the area that it was defined with, though object %q of %q has changed since", &f, area.id, area.key))
			}
			f.search = slices.Concat(f.search[:area.at], []string{"OBJECT", area.geojson}, f.search[area.at+3:])
		}
		b.add(f.definition()...)
		sent = append(sent, f)
	}
	return latlng.each(&b, func(i int, reply redcon.RESP) {
		switch refusal := refusalOf(reply); {
		case refusal != nil:
			result.Problems = append(result.Problems, sent[i].explain(refusal))
		case sent[i].isHook:
			result.Hooks++
		default:
			result.Channels++
		}
	})
}
