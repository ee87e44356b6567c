package geofile

import (
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var coordinateSpelling = strings.NewReplacer(",", ".", "\u2212", "-", "°", "")

// parseCoordinate takes either decimal mark, since degrees have no thousands.
func parseCoordinate(name, text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		x, err = strconv.ParseFloat(strings.TrimSpace(coordinateSpelling.Replace(text)), 64)
	}
	switch {
	case text == "":
		return 0, fmt.Errorf("%s is empty", name)
	case err != nil || math.IsNaN(x) || math.IsInf(x, 0):
		return 0, fmt.Errorf("%s %.100q is not a decimal number", name, text)
	}
	return x, nil
}

// numerals is how a CSV file writes numbers.
type numerals struct {
	mark     byte // the decimal mark, or 0 if nothing shows it
	settled  bool // by --decimal
	anyComma bool // 12,5 is a number whatever the mark, as a comma does not separate cells
}

var (
	// These capture the sign and whole part, and then any fraction and exponent.
	withComma = regexp.MustCompile(`^(-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:[.\x{a0}\x{202f}]\d{3})+))(,\d+(?:[eE][-+]?\d+)?)?$|^(-?[1-9]\d{0,2}(?: \d{3})+)(,\d+)$`)
	withPoint = regexp.MustCompile(`^(-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:[,\x{a0}\x{202f}]\d{3})+))(\.\d+(?:[eE][-+]?\d+)?)?$|^(-?[1-9]\d{0,2}(?: \d{3})+)(\.\d+)$`)

	grouping = strings.NewReplacer(".", "", ",", "", " ", "", "\u00a0", "", "\u202f", "")
)

// reading returns the text as a JSON number, or "" if it is none with that decimal mark.
func reading(text string, mark byte) string {
	pattern := withPoint
	if mark == ',' {
		pattern = withComma
	}
	m := pattern.FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	return grouping.Replace(m[1]+m[3]) + strings.Replace(m[2]+m[4], ",", ".", 1)
}

// respell returns a number in JSON's spelling, and any other text as it is.
// It refuses to guess whether 1,234 or 1.234 is near one or over a thousand.
func (n numerals) respell(text string) (string, error) {
	if rest, ok := strings.CutPrefix(text, "\u2212"); ok {
		if number, err := n.respell("-" + rest); err != nil || typed(number) == number {
			return number, err
		}
	}
	if plain, ok := n.plain(text); ok {
		return plain, nil
	}
	point, comma := reading(text, '.'), reading(text, ',')
	own := point
	if n.mark == ',' {
		own = comma
	}
	switch {
	case n.settled && own != "":
		return own, nil
	case n.settled:
		return text, nil
	case point != "" && comma != "" && point != comma:
		if strings.IndexByte(text, n.mark) >= 0 {
			return own, nil
		}
		return "", fmt.Errorf("%q could be %s or %s: give --decimal point or --decimal comma", text, point, comma)
	case strings.Count(text, ".") > 1 && !strings.Contains(text, ",") && (n.mark != ',' || isAddress(text)):
		return text, nil // more likely an address or a version
	case point != "":
		return point, nil
	case comma != "" && (n.anyComma || n.mark == ','):
		return comma, nil
	}
	return text, nil
}

// parseMeters is parseCoordinate for what may have thousands.
func (n numerals) parseMeters(name, text string) (float64, error) {
	text, err := n.respell(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return parseCoordinate(name, text)
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

// plain settles nearly every cell without a regular expression: what cannot be
// a number, and digits with at most the file's own mark between them.
func (n numerals) plain(text string) (string, bool) {
	digits := strings.TrimPrefix(text, "-")
	if digits == "" || digits[0] < '0' || digits[0] > '9' {
		return text, true
	}
	switch rest := strings.Trim(digits, "0123456789"); {
	case rest == "" || rest == "." && n.mark == '.' || strings.ContainsAny(rest, ":/"):
		return text, true
	case rest == "," && n.mark == ',':
		if number := strings.Replace(text, ",", ".", 1); typed(number) == number {
			return number, true
		}
	}
	return "", false
}
