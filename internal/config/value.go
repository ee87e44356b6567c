package config

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"latlng/internal/site"
)

// A value converts one field of a Config from and to text.
type value struct {
	kind string // names the argument in --help
	// parse replaces the field and never edits what it points to, which earlier Configs share.
	// Its error says what was wanted, and leaves quoting the text to a caller that knows whether it is secret.
	parse  func(string) error
	format func() string
}

// The kinds that a source treats specially.
const (
	kindText     = "text"
	kindBoolean  = "yes|no"
	kindNetworks = "cidr,..."
	kindOrigins  = "origin,..."
	kindPairs    = "name=value,..."
	kindUsers    = "toml"
)

func text(p *string) value {
	return value{kindText, func(s string) error { *p = s; return nil }, func() string { return *p }}
}

// optional lets empty text leave a field at its zero value, which it shows as empty too.
func optional[T comparable](p *T, v value) value {
	var zero T
	return value{v.kind, func(s string) error {
		if s == "" {
			*p = zero
			return nil
		}
		return v.parse(s)
	}, func() string {
		if *p == zero {
			return ""
		}
		return v.format()
	}}
}

func address(p *string) value {
	return value{"host:port", func(s string) error {
		_, port, err := net.SplitHostPort(s)
		if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
			return errors.New("want host:port, with a port from 0 to 65535")
		}
		*p = s
		return nil
	}, func() string { return *p }}
}

// tileTemplate allows only a plain host, since the host goes into the console's security policy.
var tileTemplate = regexp.MustCompile(`^https?://[A-Za-z0-9.-]+(:[0-9]+)?/([^{}\s%]|%[0-9A-Fa-f]{2}|\{([xyzr]|-y)\})*$`)

func tileURL(p *string) value {
	return value{"template", func(s string) error {
		if !tileTemplate.MatchString(s) || !strings.Contains(s, "{z}") {
			return errors.New("want an http or https URL on one host, with {z}, {x} and {y} after it")
		}
		*p = s
		return nil
	}, func() string { return *p }}
}

func proxyURL(p **url.URL) value {
	return value{"url", func(s string) error {
		u, err := url.Parse(s)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RequestURI() != "/" {
			return errors.New("want an http or https URL with a host and no path")
		}
		*p = u
		return nil
	}, func() string { return (*p).String() }}
}

func choice(p *string, options ...string) value {
	return value{strings.Join(options, "|"), func(s string) error {
		if s = strings.ToLower(s); !slices.Contains(options, s) {
			return fmt.Errorf("want %s", strings.Join(options, " or "))
		}
		*p = s
		return nil
	}, func() string { return *p }}
}

func boolean(p *bool) value {
	return value{kindBoolean, func(s string) error {
		switch strings.ToLower(s) {
		case "yes", "true", "on", "1":
			*p = true
		case "no", "false", "off", "0":
			*p = false
		default:
			return errors.New("want yes, no, true or false")
		}
		return nil
	}, func() string {
		if *p {
			return "yes"
		}
		return "no"
	}}
}

// autoOrBoolean is TransportAuto, or any spelling of yes or no.
func autoOrBoolean(p *string) value {
	return value{"auto|yes|no", func(s string) error {
		var on bool
		switch flag := boolean(&on); {
		case strings.EqualFold(s, TransportAuto):
			*p = TransportAuto
		case flag.parse(s) == nil:
			*p = flag.format()
		default:
			return errors.New("want auto, yes or no")
		}
		return nil
	}, func() string { return *p }}
}

func origins(p *site.Origins) value {
	return value{kindOrigins, func(s string) (err error) {
		*p, err = site.ParseOrigins(s)
		return err
	}, func() string { return strings.Join(*p, ",") }}
}

func level(p *slog.Level) value {
	return value{"level", func(s string) error {
		if p.UnmarshalText([]byte(s)) != nil {
			return errors.New("want debug, info, warn or error")
		}
		return nil
	}, func() string { return strings.ToLower(p.String()) }}
}

// whole reads a number that fits an int everywhere and, as seconds, a Duration.
func whole(s string, least int) (int, error) {
	n, err := strconv.ParseInt(s, 10, 32)
	if err != nil || int(n) < least {
		return 0, fmt.Errorf("want a whole number from %d to %d", least, math.MaxInt32)
	}
	return int(n), nil
}

func count(p *int, least int) value {
	return value{"n", func(s string) (err error) {
		*p, err = whole(s, least)
		return err
	}, func() string { return strconv.Itoa(*p) }}
}

func duration(p *time.Duration, unit time.Duration, least int) value {
	return value{"n", func(s string) error {
		n, err := whole(s, least)
		*p = time.Duration(n) * unit
		return err
	}, func() string { return strconv.FormatInt(int64(*p/unit), 10) }}
}

// sizeShifts makes every unit a power of 1024, as Tile38 and Redis do for kb, mb and gb.
var sizeShifts = map[string]int{
	"": 0, "b": 0, "k": 10, "kb": 10, "kib": 10, "m": 20, "mb": 20, "mib": 20,
	"g": 30, "gb": 30, "gib": 30, "t": 40, "tb": 40, "tib": 40,
}

func size[T int | int64](p *T, least T) value {
	return value{"size", func(s string) error {
		digits := strings.TrimRightFunc(s, unicode.IsLetter)
		shift, known := sizeShifts[strings.ToLower(s[len(digits):])]
		n, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 64)
		bytes := T(n) << shift
		if !known || err != nil || int64(bytes>>shift) != n || bytes < least {
			return fmt.Errorf("want %d or more bytes, as a whole number that may end in kb, mb, gb or tb", least)
		}
		*p = bytes
		return nil
	}, func() string {
		for _, unit := range []string{"gb", "mb", "kb"} {
			if shift := sizeShifts[unit]; *p != 0 && *p%(1<<shift) == 0 {
				return fmt.Sprint(*p>>shift, unit)
			}
		}
		return fmt.Sprint(*p)
	}}
}

func networks(p *[]netip.Prefix) value {
	return value{kindNetworks, func(s string) error {
		var list []netip.Prefix
		for item := range strings.FieldsSeq(strings.ReplaceAll(s, ",", " ")) {
			prefix, err := netip.ParsePrefix(item)
			if err != nil {
				return fmt.Errorf("%q is not a network such as 10.0.0.0/8 or 10.1.2.3/32", item)
			}
			list = append(list, prefix.Masked())
		}
		*p = list
		return nil
	}, func() string { return joinNetworks(*p) }}
}

func joinNetworks(prefixes []netip.Prefix) string {
	var list []string
	for _, prefix := range prefixes {
		list = append(list, prefix.String())
	}
	return strings.Join(list, ",")
}

func pairs(p *[]string) value {
	return value{kindPairs, func(s string) error {
		list := strings.FieldsFunc(s, func(r rune) bool { return r == ',' })
		for _, item := range list {
			if !strings.Contains(item, "=") {
				return fmt.Errorf("%q is not name=value", item)
			}
		}
		*p = list
		return nil
	}, func() string { return strings.Join(*p, ",") }}
}
