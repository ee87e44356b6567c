package geofile

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// An axis is latitude or longitude.
type axis struct{ name, positive, negative string }

var (
	latitude  = axis{"latitude", "N", "S"}
	longitude = axis{"longitude", "E", "W"}
)

// angle captures a sign or a hemisphere, degrees, minutes, seconds, and a hemisphere.
var angle = regexp.MustCompile(`^([-+NSEW]?) *(\d+(?:\.\d+)?) *(?:° *(?:(\d+(?:\.\d+)?) *' *(?:(\d+(?:\.\d+)?) *(?:"|'') *)?)?)?([NSEW]?)$`)

var angleSpelling = strings.NewReplacer(",", ".", "\u2212", "-", "\u00a0", " ", "º", "°", "′", "'", "’", "'", "″", `"`, "”", `"`)

// parseDegrees reads a decimal number, or an angle as maps and receivers show it: 33.9 S, N 52°30.5', 13°24′36″E.
func (a axis) parseDegrees(text string) (float64, error) {
	x, err := parseCoordinate(a.name, text)
	if err == nil {
		return x, nil
	}
	m := angle.FindStringSubmatch(angleSpelling.Replace(strings.ToUpper(text)))
	if m == nil || m[1] != "" && m[5] != "" {
		return 0, err
	}
	for i, perDegree := range []float64{1, 60, 3600} {
		part, _ := strconv.ParseFloat(m[2+i], 64) // 0 if it is left out
		if i > 0 && m[2+i] != "" && (part >= 60 || strings.Contains(m[1+i], ".")) {
			return 0, fmt.Errorf("%s %.100q is not whole degrees with minutes and seconds below 60", a.name, text)
		}
		x += part / perDegree
	}
	switch side := cmp.Or(m[1], m[5]); side {
	case "", "+", a.positive:
		return x, nil
	case "-", a.negative:
		return -x, nil
	}
	return 0, fmt.Errorf("%s %.100q is neither %s nor %s: %s", a.name, text, a.positive, a.negative, swapAdvice)
}
