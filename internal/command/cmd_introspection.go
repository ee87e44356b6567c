package command

import (
	"slices"
	"strings"

	"latlng/internal/access"
	"latlng/resp"
)

func init() {
	register(spec{
		name: "COMMAND", arity: 1, role: access.Read, flags: flagNoScript, group: groupServer,
		summary: "List the commands, with their arity, flags and keys.",
		parse:   parseCommandInfo,
	}, spec{
		name: "COMMAND INFO", arity: -2, role: access.Read, flags: flagNoScript, group: groupServer,
		syntax: "[name]...", summary: "COMMAND for some commands.",
		parse: parseCommandInfo,
	}, spec{
		name: "COMMAND DOCS", arity: -2, role: access.Read, flags: flagNoScript, group: groupServer,
		syntax: "[name]...", summary: "Return summaries and syntax, from which redis-cli makes its hints.",
		parse: parseCommandDocs,
	}, spec{
		name: "COMMAND COUNT", arity: 2, role: access.Read, flags: flagNoScript, group: groupServer,
		summary: "Count the commands.",
		parse: plain(func(x *call) error {
			x.reply.Name("count").Int(int64(len(families())))
			return nil
		}),
	})
}

var groupNames = [...]string{
	groupObjects:       "objects",
	groupCollections:   "collections",
	groupSearches:      "searches",
	groupRedisGeo:      "geo",
	groupFences:        "fences",
	groupSubscriptions: "subscriptions",
	groupQueue:         "queue",
	groupPubSub:        "pubsub",
	groupTransactions:  "transactions",
	groupScripts:       "scripts",
	groupConnection:    "connection",
	groupServer:        "server",
}

// A family is a row and its subcommands, as Redis lists them.
type family struct {
	*spec
	children []family
}

// families returns the top-level commands, sorted by name.
func families() []family {
	var all []family
	for _, row := range sortedRows() {
		parent, _, isChild := strings.Cut(row.name, " ")
		if !isChild {
			all = append(all, family{spec: row})
			continue
		}
		if len(all) == 0 || all[len(all)-1].name != parent {
			all = append(all, family{spec: &spec{
				name: parent, arity: -2, role: row.role, group: row.group, summary: "A family of subcommands.",
			}})
		}
		last := &all[len(all)-1]
		last.children = append(last.children, family{spec: row})
	}
	return all
}

// named returns the families with the given names, or all of them for none. An
// unknown name has a nil spec.
func named(names [][]byte) []family {
	all := families()
	if len(names) == 0 {
		return all
	}
	for _, f := range all {
		all = append(all, f.children...)
	}
	found := make([]family, len(names))
	for i, name := range names {
		wanted := strings.ReplaceAll(string(appendUpper(nil, name)), "|", " ")
		if at := slices.IndexFunc(all, func(f family) bool { return f.name == wanted }); at >= 0 {
			found[i] = all[at]
		}
	}
	return found
}

func (f family) redisName() string { return strings.ReplaceAll(strings.ToLower(f.name), " ", "|") }

func parseCommandInfo(p *parser) command {
	list := named(p.Rest())
	return runFunc(func(x *call) error {
		writeCommandInfo(x.reply.Name("commands"), list)
		return nil
	})
}

func writeCommandInfo(w *resp.Writer, list []family) {
	w.Array()
	for _, f := range list {
		if f.spec == nil {
			w.Null()
			continue
		}
		arity, first, last := f.arity, 0, f.keys
		if f.keys != 0 {
			first = 1
		}
		if f.children != nil {
			arity = -max(arity, -arity)
		}
		w.Record()
		w.Name("name").String(f.redisName())
		w.Name("arity").Int(int64(arity))
		writeStatuses(w.Name("flags"), f.redisFlags())
		w.Name("first_key").Int(int64(first))
		w.Name("last_key").Int(int64(last))
		w.Name("key_step").Int(int64(first))
		category := f.role
		if category == access.Report {
			category = access.Write // clients know only Redis's categories
		}
		writeStatuses(w.Name("categories"), []string{"@" + category.String()})
		writeStatuses(w, nil) // tips
		writeStatuses(w, nil) // key specifications
		writeCommandInfo(w.Name("subcommands"), f.children)
		w.End()
	}
	w.End()
}

func (s *spec) redisFlags() (names []string) {
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"write", s.mode == modeWrite},
		{"readonly", s.mode == modeRead},
		{"denyoom", s.is(flagGrows)},
		{"admin", s.role == access.Admin},
		{"noscript", !s.scriptable()},
		{"no_auth", s.role == access.Anyone},
		{"no_multi", !s.mode.nests() && !s.is(flagImmediate)},
	} {
		if flag.set {
			names = append(names, flag.name)
		}
	}
	return names
}

func writeStatuses(w *resp.Writer, words []string) {
	w.Array()
	for _, word := range words {
		w.Status(word)
	}
	w.End()
}

func parseCommandDocs(p *parser) command {
	list := named(p.Rest())
	return runFunc(func(x *call) error {
		writeCommandDocs(x.reply.Name("docs"), list)
		return nil
	})
}

func writeCommandDocs(w *resp.Writer, list []family) {
	w.Map()
	for _, f := range list {
		if f.spec == nil || w.Full() {
			continue
		}
		w.String(f.redisName())
		w.Map()
		w.String("summary")
		w.String(f.summary)
		w.String("group")
		w.String(groupNames[f.group])
		if arguments, _ := parseSyntax(f.syntax); arguments != nil {
			w.String("arguments")
			writeArguments(w, arguments)
		}
		if f.children != nil {
			w.String("subcommands")
			writeCommandDocs(w, f.children)
		}
		w.End()
	}
	w.End()
}
