package geofile

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// An axis is latitude or longitude.
type axis struct {
	name, flag         string
	positive, negative string // its hemispheres
	limit              float64
	hint               *regexp.Regexp // fits what may mean the negative hemisphere, in any spelling or language
}

var (
	latitude  = axis{"latitude", "--lat", "N", "S", 90, regexp.MustCompile(`(?i)^\W*((deg)?s|south(ern|wards?)?|su[drl]|süd)( lat\w*| hemi\w*)?\W*$`)}
	longitude = axis{"longitude", "--lon", "E", "W", 180, regexp.MustCompile(`(?i)^\W*((deg)?w|west(ern|wards?)?|o|oeste|o[uv]est)( lon\w*| hemi\w*)?\W*$`)}
)

var (
	// signed captures a hemisphere, a sign, the amount, and a hemisphere.
	signed = regexp.MustCompile(`^([NSEW]?) *([-+]?) *(\d.*?)[ :]*([NSEW]?)$`)
	// sexagesimal captures degrees, minutes and seconds.
	sexagesimal = regexp.MustCompile(`^(\d+(?:\.\d+)?)(?: *[°: ] *(?:(\d\d?(?:\.\d+)?)(?: *[': ] *(?:(\d\d?(?:\.\d+)?) *(?:"|'')?)?)?)?)?$`)
	// inLetters fits the end of 48d30m15s, whose s is no hemisphere.
	inLetters = regexp.MustCompile(`(\d) ?m ?([\d.,]+) ?s`)

	angleSpelling = strings.NewReplacer("\u2212", "-", "\u2013", "-", "‘", "'", "`", "'", "“", `"`, "\u00a0", " ", "º", "°", "˚", "°", "′", "'", "’", "'", "´", "'", "″", `"`, "”", `"`,
		"DEGREES", "°", "DEG.", "°", "DEG", "°", "D", "°", "MINUTES", "'", "MIN.", "'", "MIN", "'", "SECONDS", `"`, "SEC.", `"`, "SEC", `"`,
		"NORTH", "N", "SOUTH", "S", "EAST", "E", "WEST", "W")
)

// spellAngle leaves one spelling of each mark, and no letters but those of hemispheres.
func spellAngle(text string) string {
	return angleSpelling.Replace(strings.ToUpper(inLetters.ReplaceAllString(text, `$1'$2"`)))
}

// parse reads a number, or an angle as maps and receivers show it: 33.9 S, N52 30.5, 13:24:36, 13 deg 24' 36" E.
// It returns the number with its sign, and the hemisphere if the text names one.
func (a axis) parse(text string) (x float64, hemisphere string, err error) {
	if x, err = parseCoordinate(a.name, text); err == nil {
		return x, "", nil
	}
	m := signed.FindStringSubmatch(strings.ReplaceAll(spellAngle(text), ",", "."))
	if m == nil || m[1] != "" && m[4] != "" {
		return 0, "", err
	}
	if hemisphere = cmp.Or(m[1], m[4]); hemisphere != "" { // without which 48-30 may be a range or a date
		m[3] = strings.ReplaceAll(m[3], "-", " ")
	}
	parts := sexagesimal.FindStringSubmatch(m[3])
	if parts == nil {
		return 0, "", err
	}
	for i, perDegree := range []float64{1, 60, 3600} {
		part, _ := strconv.ParseFloat(parts[1+i], 64) // 0 if it is left out
		if i > 0 && parts[1+i] != "" && (part >= 60 || strings.Contains(parts[i], ".")) {
			return 0, "", fmt.Errorf("%s %.100q is not whole degrees with minutes and seconds below 60", a.name, text)
		}
		x += part / perDegree
	}
	if m[2] == "-" {
		x = -x
	}
	if hemisphere != "" && !a.has(hemisphere) {
		return 0, "", fmt.Errorf("%s %.100q is neither %s nor %s: %s", a.name, text, a.positive, a.negative, swapAdvice)
	}
	return x, hemisphere, nil
}

func (a axis) has(hemisphere string) bool {
	return hemisphere == a.positive || hemisphere == a.negative
}

// place puts x in a hemisphere, once: -33 S is 33 S. It fails for -33 N.
func (a axis) place(x float64, hemisphere string) (float64, bool) {
	if hemisphere == a.negative && x != 0 {
		return -math.Abs(x), true
	}
	return x, hemisphere == "" || x >= 0
}
