package command

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"latlng/internal/access"
	"latlng/internal/lang/args"
)

// A spec is a row of the command table.
type spec struct {
	name  string // in capitals; a subcommand is two words, such as "CLIENT LIST"
	arity int    // the number of words, the name's included; -n for at least n
	keys  int    // how many arguments at the front name collections, or allKeys
	role  access.Role
	mode  mode
	flags flags
	group group
	// syntax follows the name: KEYWORDS, values, [optional], (a | b), and ...
	// after what may repeat. redis-cli's hints are derived from it.
	syntax  string
	summary string // one sentence
	notes   string // more for the reference, in Markdown; may be empty
	// parse reads the arguments after the name. It must change nothing. What it
	// returns is ignored if the parser has failed or has arguments left.
	parse func(*parser) command
	// redact returns the words as MONITOR may show them. It is set if they can
	// hold a secret, and must not modify them.
	redact func(words [][]byte) [][]byte

	index int // in rows; set by register
}

const allKeys = -1

// A mode says what a command needs while it runs.
type mode uint8

const (
	// modeFree needs nothing, and may run under any lock.
	modeFree mode = iota
	// modeRead has call.db.
	modeRead
	// modeWrite has call.db and call.tx. It is refused under READONLY.
	modeWrite
	// modeUnlocked may block or take locks itself, so transactions and scripts
	// refuse it. Its reply waits for the whole log.
	modeUnlocked
	// modeSession is about the connection, and has call.session and no lock.
	// Transactions and scripts refuse it.
	modeSession
)

type flags uint8

const (
	// flagGlobal reaches every collection and account: a confined user is refused.
	flagGlobal flags = 1 << iota
	// flagGrows may add data, and is refused above maxmemory.
	flagGrows
	// flagNoScript is refused in scripts, though its mode would let it run.
	flagNoScript
	// flagScript runs other commands. It takes the lock for itself alone, and
	// READONLY applies to what it calls.
	flagScript
	// flagSubscribed is allowed while a RESP2 connection has subscriptions.
	flagSubscribed
	// flagImmediate is not queued by MULTI.
	flagImmediate
	// flagLeader is refused by a follower, as writes and the queue's commands are.
	flagLeader
)

// A group is a section of the reference.
type group uint8

const (
	groupObjects group = iota
	groupCollections
	groupSearches
	groupRedisGeo
	groupFences
	groupSubscriptions
	groupQueue
	groupPubSub
	groupTransactions
	groupScripts
	groupConnection
	groupServer
)

// The table is complete once the package is initialised.
var (
	rows    []*spec
	byName  = map[string]*spec{}
	parents = map[string]bool{} // the first words of subcommands
)

const maxNameLength = 32

func register(specs ...spec) {
	for _, s := range specs {
		if byName[s.name] != nil || len(s.name) > maxNameLength {
			panic("command: bad name " + s.name)
		}
		s.index = len(rows)
		rows = append(rows, &s)
		byName[s.name] = &s
		if parent, _, ok := strings.Cut(s.name, " "); ok {
			parents[parent] = true
		}
	}
}

func sortedRows() []*spec {
	sorted := make([]*spec, 0, len(rows))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		sorted = append(sorted, byName[name])
	}
	return sorted
}

func (s *spec) is(f flags) bool { return s.flags&f != 0 }

func (s *spec) scriptable() bool { return s.mode.nests() && !s.is(flagNoScript|flagScript) }

// accepts reports whether the arity allows so many arguments after the name.
func (s *spec) accepts(arguments int) bool {
	words := arguments + 1
	if strings.IndexByte(s.name, ' ') >= 0 {
		words++
	}
	return words == s.arity || s.arity < 0 && words >= -s.arity
}

// lookup returns a request's row and its arguments. A name with subcommands may
// have a row of its own only if that takes no argument, as COMMAND does.
func lookup(words [][]byte) (*spec, [][]byte, error) {
	var room [2*maxNameLength + 1]byte
	name := appendUpper(room[:0], words[0])
	s := byName[string(name)]
	if s != nil && (s.arity != 1 || len(words) == 1 || !parents[s.name]) {
		return s, words[1:], nil
	}
	switch {
	case !parents[string(name)]:
		return nil, nil, fmt.Errorf("unknown command '%.128s'", words[0])
	case len(words) == 1:
		return nil, nil, args.ErrCount
	}
	if s = byName[string(appendUpper(append(name, ' '), words[1]))]; s == nil {
		if string(name) == "CLIENT" {
			return nil, nil, errClientSyntax
		}
		return nil, nil, fmt.Errorf("unknown command '%s %.128s'", words[0], words[1])
	}
	return s, words[2:], nil
}

// appendUpper appends a word in capitals, or nothing if it is too long for a name.
func appendUpper(dst, word []byte) []byte {
	if len(word) > maxNameLength {
		return dst
	}
	for _, c := range word {
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
