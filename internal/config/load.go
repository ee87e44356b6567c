package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

// An assignment is one source's text for one setting.
type assignment struct {
	setting *setting
	text    string
	source  string // a file, variable or flag, for messages
}

// Load reads the settings from a program's arguments and environment, and from the files that they name.
// Later sources win: the defaults, the TOML file, what CONFIG REWRITE saved, the environment, the flags.
// It returns [ErrHelp] or [ErrVersion] if the arguments ask for those instead.
func Load(args, environ []string) (*Store, error) {
	flags, err := parseFlags(args)
	if err != nil {
		return nil, err
	}
	env, envFile, err := parseEnvironment(environ)
	if err != nil {
		return nil, err
	}
	from := origin{path: cmp.Or(flags.file, envFile), env: env, flags: flags}
	c, err := from.read()
	if err != nil {
		return nil, err
	}
	store, err := NewStore(c)
	if err != nil {
		return nil, err
	}
	store.origin, store.started = from, from
	store.saved = texts(from.saved)
	store.changed = texts(from.saved)
	return store, nil
}

// An origin is the sources of the settings, with the files as they were last read.
type origin struct {
	path             string // of the TOML file; empty if there is none
	file, saved, env []assignment
	flags            *commandLine
}

// read reads the files, and returns the settings that all the sources give.
func (o *origin) read() (c Config, err error) {
	if o.path != "" {
		if o.file, err = readFile(o.path); err != nil {
			return c, fmt.Errorf("config: %w", err)
		}
	}
	// Where the saved settings are is itself a setting, so the others are applied twice.
	if c, err = build(o.file, o.env, o.flags.assignments); err != nil {
		return c, err
	}
	if o.saved, err = readSaved(&c); err != nil {
		return c, err
	}
	if c, err = build(o.all()); err != nil {
		return c, err
	}
	_, adminChosen := texts(o.all())["admin_listen"]
	c.AdminOptional = o.flags.port != nil && !adminChosen
	return c, o.flags.overrideListen(&c)
}

// all lists the assignments, those that win last.
func (o *origin) all() []assignment {
	return slices.Concat(o.file, o.saved, o.env, o.flags.assignments)
}

// texts returns the last text of each setting that is assigned, by name.
func texts(list []assignment) map[string]string {
	byName := map[string]string{}
	for _, a := range list {
		byName[a.setting.name] = a.text
	}
	return byName
}

func build(sources ...[]assignment) (Config, error) {
	c := Default()
	for _, a := range slices.Concat(sources...) {
		if err := a.setting.field(&c).parse(a.text); err != nil {
			if a.setting.is(secret) {
				return c, fmt.Errorf("%s: bad %s: %w", a.source, a.setting.name, err)
			}
			return c, fmt.Errorf("%s: bad %s %q: %w", a.source, a.setting.name, a.text, err)
		}
	}
	return c, nil
}

func readSaved(c *Config) ([]assignment, error) {
	if c.Storage == StorageMemory {
		return nil, nil
	}
	saved, err := readFile(c.savedPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("dir: %w", err)
	}
	for _, a := range saved {
		if !a.setting.is(live) {
			return nil, fmt.Errorf("%s: %s does not belong here: CONFIG SET cannot change it", a.source, a.setting.name)
		}
	}
	return saved, nil
}

const (
	envPrefix = "LATLNG_"
	envPlain  = "ENABLE_API_EVENT_QUEUE"
	envTile38 = "T38HTTP500ERRORS"
)

// foreignVariable matches NAME=value for what shares our prefix without being a setting: the path of
// the binary, which scripts export, and what Kubernetes injects for a service called latlng or latlng-*.
var foreignVariable = regexp.MustCompile(`^LATLNG_(BIN=|(\w+_)?(SERVICE_\w+=|PORT=\w+://|PORT_\d+_\w+=))`)

// parseEnvironment also returns the TOML file that the environment names.
func parseEnvironment(environ []string) (list []assignment, file string, err error) {
	for _, entry := range environ {
		variable, text, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(variable, envPrefix)
		s := find(strings.ToLower(name))
		switch {
		case variable == envPlain && text != "":
			list = slices.Insert(list, 0, assignment{s, text, variable}) // first, so that the prefixed name wins
		case variable == envTile38 && text == "1":
			list = slices.Insert(list, 0, assignment{find("http_500_errors"), text, variable})
		case !ours || foreignVariable.MatchString(entry):
		case name == "CONFIG":
			file = text
		case s == nil:
			return nil, "", fmt.Errorf("%s: unknown setting %q", variable, strings.ToLower(name))
		default:
			list = append(list, assignment{s, text, variable})
		}
	}
	return list, file, nil
}
