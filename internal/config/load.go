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
	var file []assignment
	if path := cmp.Or(flags.file, envFile); path != "" {
		if file, err = readFile(path); err != nil {
			return nil, fmt.Errorf("config: %w", err)
		}
	}
	// Where the saved settings are is itself a setting, so the others are applied twice.
	c, err := build(file, env, flags.assignments)
	if err != nil {
		return nil, err
	}
	saved, err := readSaved(&c)
	if err != nil {
		return nil, err
	}
	if c, err = build(file, saved, env, flags.assignments); err != nil {
		return nil, err
	}
	if err := flags.overrideListen(&c); err != nil {
		return nil, err
	}
	c.AdminOptional = flags.port != nil && !slices.ContainsFunc(slices.Concat(file, env, flags.assignments),
		func(a assignment) bool { return a.setting.name == "admin_listen" })
	store, err := NewStore(c)
	if err != nil {
		return nil, err
	}
	for _, a := range saved {
		store.changed[a.setting.name], store.saved[a.setting.name] = a.text, a.text
	}
	return store, nil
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
