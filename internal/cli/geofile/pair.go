package geofile

import (
	"fmt"
	"regexp"
	"strings"
)

// The orders of two coordinates in one cell.
const (
	latFirst = "lat,lon"
	lonFirst = "lon,lat"
)

var (
	// lettered finds where the second of two angles begins, by their hemispheres.
	lettered = regexp.MustCompile(`^([NSEW][^NSEW]+)([NSEW][^NSEW]+)$|^([^NSEW]+[NSEW])([^NSEW]+[NSEW])$`)
	// lonFirstName fits the words of lon_lat, LngLat and xy.
	lonFirstName = regexp.MustCompile(`(lon|lng).*lat|^x ?y$`)
)

// splitPair returns the latitude and the longitude that share a cell. Hemispheres overrule the order.
func splitPair(cell, order string) (lat, lon string, err error) {
	text := strings.TrimSpace(strings.Trim(spellAngle(cell), "()[]{}<>"))
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") { // a list of strings
		text = strings.ReplaceAll(text, text[:1], "")
	}
	first, second, ok := cutPair(text)
	if !ok {
		return "", "", fmt.Errorf("%.100q is not a latitude and a longitude; for WKT or GeoJSON give --geometry", cell)
	}
	first, second = strings.Trim(first, " ,"), strings.Trim(second, " ,")
	if _, _, err := latitude.parse(first); lettered.MatchString(first+second) && err != nil || !lettered.MatchString(first+second) && order == lonFirst {
		return second, first, nil
	}
	return first, second, nil
}

// cutPair tries the surest separators first, since commas may be decimal and spaces may come before minutes.
func cutPair(text string) (first, second string, ok bool) {
	for _, separator := range []string{";", "/", "|", ", "} {
		if strings.Count(text, separator) == 1 {
			return strings.Cut(text, separator)
		}
	}
	if m := lettered.FindStringSubmatch(text); m != nil {
		return m[1] + m[3], m[2] + m[4], true
	}
	if strings.Count(text, ",") == 1 {
		return strings.Cut(text, ",")
	}
	parts := strings.Fields(text)
	half := len(parts) / 2
	return strings.Join(parts[:half], " "), strings.Join(parts[half:], " "), half > 0 && len(parts)%2 == 0
}
