package geofile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// A unit is a way to count an angle.
type unit struct {
	name, meaning string
	inName        *regexp.Regexp // the words by which a column's name declares it
	perDegree     float64
	whole         bool // its values have no fraction
}

var (
	degrees = &unit{"degrees", "degrees", nil, 1, false}
	nmea    = &unit{"nmea", "NMEA's degrees and minutes", regexp.MustCompile(`\b(nmea|d?ddmm)\b`), 0, false}
	dms     = &unit{"dms", "degrees, minutes and seconds run together", regexp.MustCompile(`\bd?ddmmss\b`), 0, false}

	units = []*unit{
		degrees, nmea, dms,
		{"radians", "radians", regexp.MustCompile(`(\b|itude)rad(ians?|s)?\b`), math.Pi / 180, false},
		{"e7", "degrees scaled by 10^7 (E7)", regexp.MustCompile(`(\b1?|lat|lon|lng|itude|deg)e7\b`), 1e7, true},
		{"e6", "degrees scaled by 10^6 (E6)", regexp.MustCompile(`(\b1?|lat|lon|lng|itude|deg)e6\b|\bmicrodeg`), 1e6, true},
		{"e5", "degrees scaled by 10^5 (E5)", regexp.MustCompile(`(\b1?|lat|lon|lng|itude|deg)e5\b`), 1e5, true},
		{"semicircles", "semicircles", regexp.MustCompile(`\bsemicircles?\b`), (1 << 31) / 180.0, true},
	}
)

// UnitNames are the values of [Options.Unit].
func UnitNames() (names []string) {
	for _, u := range units {
		names = append(names, u.name)
	}
	return names
}

// parseUnit returns nil for no name.
func parseUnit(name string) (*unit, error) {
	if i := slices.Index(UnitNames(), strings.ToLower(name)); i >= 0 {
		return units[i], nil
	} else if name != "" {
		return nil, fmt.Errorf("--unit %q is unknown: give one of %s", name, strings.Join(UnitNames(), ", "))
	}
	return nil, nil
}

// unitInName returns the unit that a column's name declares, or else degrees.
func unitInName(name string) *unit {
	for _, u := range units[1:] {
		if u.inName.MatchString(words(name)) {
			return u
		}
	}
	return degrees
}

// toDegrees reports false for a number that the unit never has.
func (u *unit) toDegrees(x float64) (float64, bool) {
	switch u {
	case nmea:
		whole, minutes := math.Trunc(x/100), math.Mod(x, 100)
		return tidy(whole + minutes/60), math.Abs(minutes) < 60
	case dms:
		whole, minutes, seconds := math.Trunc(x/10000), math.Mod(math.Trunc(x/100), 100), math.Mod(x, 100)
		return tidy(whole + minutes/60 + seconds/3600), math.Abs(minutes) < 60 && math.Abs(seconds) < 60
	}
	return x / u.perDegree, !u.whole || x == math.Trunc(x)
}

// tidy rounds away the noise of a conversion, at about a tenth of a millimetre.
func tidy(degrees float64) float64 { return math.Round(degrees*1e9) / 1e9 }

var errNotDegrees = errors.New("the coordinates are not degrees")

// notDegrees says what else a position may be. Only coordinates in columns can have a unit.
func notDegrees(x, y float64, inColumns bool) error {
	const widestMap = 20_037_509 // metres from the middle of Web Mercator to its edge
	metres := "if they are projected, name the coordinate system with --crs"
	var readings []string
	for _, u := range units {
		lon, lonFits := u.toDegrees(x)
		lat, latFits := u.toDegrees(y)
		likely := u == nmea || u == dms && readings == nil || u.whole && max(math.Abs(x), math.Abs(y)) > widestMap
		if inColumns && likely && lonFits && latFits && math.Abs(lon) <= longitude.limit && math.Abs(lat) <= latitude.limit {
			readings = append(readings, fmt.Sprintf("for %s give --unit %s, which makes this latitude %.4f, longitude %.4f", u.meaning, u.name, lat, lon))
		}
	}
	if readings == nil && max(math.Abs(x), math.Abs(y)) <= widestMap {
		metres += ", as in --crs EPSG:3857 for Web Mercator"
	}
	if readings == nil && inColumns {
		metres += "; if they are scaled degrees, such as E7, give --unit"
	}
	return fmt.Errorf("at %.10g, %.10g %w: %s", x, y, errNotDegrees, strings.Join(append(readings, metres), "; "))
}
