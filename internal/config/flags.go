package config

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/spf13/pflag"
)

// What [Load] returns when the arguments ask for something other than a server.
var (
	ErrHelp    = errors.New("help was asked for")
	ErrVersion = errors.New("the version was asked for")
)

// commandLine is what the flags said.
type commandLine struct {
	assignments   []assignment
	file          string
	host, port    *string // Tile38's -h and -p, if given
	help, version bool
}

// flagValue passes a flag's text on unparsed, because pflag would quote a bad one, secret or not.
type flagValue struct {
	kind string
	set  func(string)
}

func (v flagValue) Set(text string) error { v.set(text); return nil }
func (v flagValue) Type() string          { return v.kind }
func (v flagValue) String() string        { return "" }

func (l *commandLine) flagSet() *pflag.FlagSet {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SortFlags = false
	assign := func(name, text, flag string) {
		l.assignments = append(l.assignments, assignment{find(name), text, flag})
	}
	logAt := func(name, level string) {
		set.BoolFuncP(name, name[:1], "Short for --log-level "+level+".", func(string) error {
			assign("log_level", level, "--"+name)
			return nil
		})
	}
	set.BoolVar(&l.help, "help", false, "Show this text.")
	set.BoolVar(&l.version, "version", false, "Show the version.")
	set.StringVar(&l.file, "config", "", "A TOML `file` of settings.")
	set.VarP(flagValue{"host", func(s string) { l.host = &s }}, "host", "h", "Replaces the host of --listen.")
	set.VarP(flagValue{"port", func(s string) { l.port = &s }}, "port", "p", "Replaces the port of --listen.")
	logAt("quiet", "error")
	logAt("verbose", "debug")
	for _, s := range settings {
		short := ""
		if s.name == "dir" {
			short = "d"
		}
		value := flagValue{s.kind(), func(text string) { assign(s.name, text, "--"+s.flag()) }}
		flag := set.VarPF(value, s.flag(), short, strings.ReplaceAll(s.doc, "`", ""))
		flag.DefValue, flag.Hidden = s.fallback, s.is(inert)
	}
	return set
}

// FlagUsage describes every flag, for --help.
func FlagUsage() string { return new(commandLine).flagSet().FlagUsagesWrapped(120) }

func parseFlags(args []string) (*commandLine, error) {
	l := new(commandLine)
	set := l.flagSet()
	err := set.Parse(completeBooleans(args))
	switch {
	case l.help || len(args) == 1 && args[0] == "-h":
		return nil, ErrHelp
	case err != nil:
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
			// pflag would quote the whole word, which may be -requirepass=secret.
			name, _, _ := strings.Cut(unknown.GetSpecifiedShortnames(), "=")
			return nil, fmt.Errorf("unknown flag: -%s (a setting's flag has two hyphens)", name)
		}
		return nil, err
	case set.NArg() > 0:
		return nil, errors.New("an argument belongs to no flag: name a settings file with --config, and quote a value that has spaces")
	case l.version:
		return nil, ErrVersion
	}
	return l, nil
}

// completeBooleans makes a yes-or-no flag with no value mean yes. pflag can do that
// too, but then no longer reads a value in the next word, as in Tile38's --protected-mode no.
func completeBooleans(args []string) []string {
	completed := make([]string, len(args))
	for i, arg := range args {
		name, isFlag := strings.CutPrefix(arg, "--")
		s := find(strings.ReplaceAll(name, "-", "_"))
		if isFlag && s != nil && s.kind() == kindBoolean && (i+1 == len(args) || strings.HasPrefix(args[i+1], "-")) {
			arg += "=yes"
		}
		completed[i] = arg
	}
	return completed
}

func (l *commandLine) overrideListen(c *Config) error {
	host, port, _ := net.SplitHostPort(c.Listen)
	if l.host != nil {
		host = strings.Trim(*l.host, "[]")
	}
	if l.port != nil {
		port = *l.port
	}
	if err := address(&c.Listen).parse(net.JoinHostPort(host, port)); err != nil {
		return fmt.Errorf("-h and -p: bad listen %q: %w", net.JoinHostPort(host, port), err)
	}
	return nil
}
