package command

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"latlng/internal/access"
	"latlng/resp"
)

func init() {
	register(spec{
		name: "SERVER", arity: -1, role: access.Read, mode: modeRead, flags: flagGlobal,
		group: groupServer, syntax: "[EXT]", summary: "Give figures about the data and the process.",
		notes: "The names are Tile38's. `id` is new at each start, and `num_hooks` includes channels.",
		parse: parseServer,
	}, spec{
		name: "INFO", arity: -1, role: access.Read, mode: modeRead,
		group: groupServer, syntax: "[section ...]", summary: "Describe the server in Redis's format.",
		notes: "`latlng_version` is the build. `tile38_version` and `redis_version` name the dialects that it speaks.",
		parse: parseInfo,
	})
}

// A stat is a named figure. RESP shows every one as text; JSON quotes only those that are text.
type stat struct {
	name, value string
	isText      bool
}

func textStat(name, value string) stat { return stat{name, value, true} }

func figure[T int | int64 | uint64 | float64 | bool](name string, value T) stat {
	return stat{name: name, value: fmt.Sprint(value)}
}

// bitStat is a truth value as INFO writes it.
func bitStat(name string, on bool) stat {
	if on {
		return figure(name, 1)
	}
	return figure(name, 0)
}

func writeStats(w *resp.Writer, stats []stat) {
	w.Pairs()
	for _, s := range stats {
		w.String(s.name)
		if s.isText {
			w.String(s.value)
		} else {
			w.JSON(func(dst []byte) []byte { return append(dst, s.value...) })
		}
	}
	w.End()
}

func parseServer(p *parser) command {
	list := (*serverStats).basic
	if p.Keyword("EXT") {
		list = (*serverStats).extended
	} else if p.More() {
		p.Reject()
	}
	return runFunc(func(x *call) error {
		stats := list(readServerStats(x))
		slices.SortFunc(stats, func(a, b stat) int { return strings.Compare(a.name, b.name) })
		writeStats(x.reply.Name("stats"), stats)
		return nil
	})
}

// An infoSection is a heading of INFO, and what stands under it.
type infoSection struct {
	title string
	stats []stat
}

func parseInfo(p *parser) command {
	wanted := map[string]bool{}
	for _, word := range p.Rest() {
		wanted[string(bytes.ToLower(word))] = true
	}
	all := len(wanted) == 0 || wanted["all"] || wanted["default"] || wanted["everything"]
	return runFunc(func(x *call) error {
		var stats []stat
		var paragraphs []string
		for _, section := range readServerStats(x).sections() {
			if all || wanted[strings.ToLower(section.title)] {
				stats = append(stats, section.stats...)
				paragraphs = append(paragraphs, section.text())
			}
		}
		if x.reply.Format().JSON {
			writeStats(x.reply.Name("info"), stats)
		} else {
			x.reply.String(strings.Join(paragraphs, "\r\n"))
		}
		return nil
	})
}

func (s infoSection) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# %s\r\n", s.title)
	for _, line := range s.stats {
		fmt.Fprintf(&text, "%s:%s\r\n", line.name, line.value)
	}
	return text.String()
}
