package geofile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const hemispheresAdvice = "give --hemispheres with two columns or letters: N,E takes the numbers as they are, and N,W counts longitude westwards"

// hemisphereName fits the words of N/S, LatitudeDir, GPSLatitudeRef and the like.
var hemisphereName = regexp.MustCompile(`(\blat|\blong?|\blng|itude) ?(dir|ref|hem|ind|card|side|sign|n ?s\b|e ?w\b)|\bhem(i|\b)|` +
	`\b(dir|ref)\w* (lat|lon|lng)|^(gps )?(n ?(or ?)?s|s n|e ?(or ?)?w|w ?e|north ?(or )?south|east ?(or )?west)\b`)

// hemisphereOf returns the letter of a cell such as S, South or Southern, and "" for any other cell.
func hemisphereOf(cell string) string {
	for _, name := range []string{"Northern", "Southern", "Eastern", "Western"} {
		if strings.EqualFold(cell, name[:1]) || strings.EqualFold(cell, name[:len(name)-len("ern")]) || strings.EqualFold(cell, name) {
			return name[:1]
		}
	}
	return ""
}

// hemisphereIn is hemisphereOf for one axis, which may share a cell with the other, as in SW.
func (a axis) hemisphereIn(cell string) string {
	if len(cell) == 2 && latitude.has(cell[:1]) && longitude.has(cell[1:]) {
		return cmp.Or(a.hemisphereIn(cell[:1]), a.hemisphereIn(cell[1:]))
	} else if letter := hemisphereOf(cell); a.has(letter) {
		return letter
	}
	return ""
}

// suggests reports whether a cell would be taken for a hemisphere, or asked about, in a column with a fitting name.
func (a axis) suggests(cell string) bool {
	return a.hemisphereIn(cell) != "" || a.hint.MatchString(cell)
}

// mayNameHemispheres reports whether a column of that name would give hemispheres if it held them.
func mayNameHemispheres(name string) bool {
	return hemisphereName.MatchString(words(name)) || latNames.loose.MatchString(words(name)) || lonNames.loose.MatchString(words(name))
}

// findHemispheres looks outside the coordinates' own cells for their hemispheres.
func (p *positions) findHemispheres(s sample) error {
	if p.Hemispheres != nil {
		return p.chooseHemispheres()
	}
	latNamed, latBeside := p.hemisphereColumns(&p.lat, s)
	lonNamed, lonBeside := p.hemisphereColumns(&p.lon, s)
	// One column of N and S may be a heading or a size. Two, each beside its coordinate, are no accident.
	if len(latNamed)+len(latBeside) > 0 && len(lonNamed)+len(lonBeside) > 0 {
		if latNamed == nil {
			latNamed = latBeside
		}
		if lonNamed == nil {
			lonNamed = lonBeside
		}
	}
	var latErr, lonErr error
	p.lat.side, latErr = p.only(latNamed, "--hemispheres")
	p.lon.side, lonErr = p.only(lonNamed, "--hemispheres")
	for i, name := range p.cells {
		for _, c := range []*coordinate{&p.lat, &p.lon} {
			if c.side == none && i != p.id && !p.uses(i) && !strings.HasPrefix(name, textMark) && mayNameHemispheres(name) && !p.belongsElsewhere(i, c) {
				c.suspects = append(c.suspects, i)
			}
		}
	}
	return cmp.Or(latErr, lonErr, p.checkStrayLetters(s), p.checkLoneSide(&p.lat, &p.lon, s), p.checkLoneSide(&p.lon, &p.lat, s), p.hemisphereInName(&p.lat, &p.lon, s), p.hemisphereInName(&p.lon, &p.lat, s))
}

// checkSuspects asks about a row that would be stored in the north or the east, while another of its cells seems to say otherwise.
func (p *positions) checkSuspects(c *coordinate, x float64, cells []string) error {
	for _, i := range c.suspects {
		if cell := cellAt(cells, i); x > 0 && c.hint.MatchString(cell) {
			return ask("%.40q, in %q, may be the hemisphere %s: %s", cell, p.cells[i], c.negative, hemispheresAdvice)
		}
	}
	return nil
}

// checkStrayLetters asks about a column of N and S and one of E and W that only their values tie to the coordinates.
func (p *positions) checkStrayLetters(s sample) error {
	if p.lat.side != none || p.lon.side != none {
		return nil
	}
	var names []string
	changes := false
	for _, c := range []*coordinate{&p.lat, &p.lon} {
		for i, name := range p.cells {
			letters, filled := s.count(i, func(cell string) bool { return c.has(hemisphereOf(cell)) })
			if letters > 0 && letters == filled && i != p.id && !strings.HasPrefix(name, textMark) && !p.belongsElsewhere(i, c) {
				negative, _ := s.count(i, func(cell string) bool { return hemisphereOf(cell) == c.negative })
				names, changes = append(names, name), changes || negative > 0
				break
			}
		}
	}
	if len(names) == 2 && changes {
		return ask("%q and %q may hold hemispheres: %s", names[0], names[1], hemispheresAdvice)
	}
	return nil
}

// checkLoneSide asks about letters after c that look like hemispheres in another language: O is east in German, and west in Spanish.
func (p *positions) checkLoneSide(c, other *coordinate, s sample) error {
	if c.side != none || other.side != other.column+1 || c.column+1 == other.column {
		return nil
	}
	if letters, filled := s.count(c.column+1, func(cell string) bool { return len(cell) == 1 && cell >= "A" }); letters > 0 && letters == filled {
		return ask("%q may hold hemispheres, but not as %s and %s: %s", p.cells[c.column+1], c.positive, c.negative, hemispheresAdvice)
	}
	return nil
}

func (p *positions) chooseHemispheres() error {
	if len(p.Hemispheres) != 2 {
		return fmt.Errorf("%q is not two items: %s", strings.Join(p.Hemispheres, ","), hemispheresAdvice)
	}
	for i, c := range []*coordinate{&p.lat, &p.lon} {
		given := p.Hemispheres[i]
		if letter := hemisphereOf(given); c.has(letter) {
			c.reversed = letter == c.negative
		} else if columns := p.candidates(given, nil); len(columns) == 1 {
			c.side = columns[0]
		} else {
			return fmt.Errorf("--hemispheres: %q is not %s, %s or one column", given, c.positive, c.negative)
		}
	}
	return nil
}

// hemisphereColumns returns the columns that hold hemispheres of c's axis: those whose names
// say so, and those that only follow c's column or mention its axis.
func (p *positions) hemisphereColumns(c *coordinate, s sample) (named, beside []int) {
	for i, name := range p.cells {
		if i == p.id || i == p.lat.column || i == p.lon.column || strings.HasPrefix(name, textMark) {
			continue
		}
		fitting, filled := s.count(i, func(cell string) bool { return c.hemisphereIn(cell) != "" })
		crossed, _ := s.count(i, func(cell string) bool { return hemisphereOf(cell) != "" && !c.has(hemisphereOf(cell)) })
		switch {
		case fitting <= crossed || p.belongsElsewhere(i, c):
		case hemisphereName.MatchString(words(name)):
			named = append(named, i)
		case fitting == filled && (i == c.column+1 || c.names.loose.MatchString(words(name))):
			beside = append(beside, i)
		}
	}
	return named, beside
}

// belongsElsewhere reports whether a column is named after another coordinate than c, as dest_lat_ref is after dest_lat.
func (p *positions) belongsElsewhere(column int, c *coordinate) bool {
	name, owner := words(p.cells[column]), none
	for i, cell := range p.cells {
		if stem := words(plainName(cell)); strings.HasPrefix(name, stem+" ") && c.names.loose.MatchString(stem) && i != column &&
			(owner == none || len(stem) > len(words(plainName(p.cells[owner])))) {
			owner = i
		}
	}
	return owner != none && owner != c.column
}

var (
	// signRule fits a name that explains its signs, as Longitude (negative = W) does, or whose s is a possessive.
	signRule = regexp.MustCompile(`(?i)neg|minus|<|[(\[,/ ][-\x{2212}][a-z]|[a-z][-\x{2212}][)\],/ ]|'s\b`)
	// reversedRule fits one that explains them the other way round.
	reversedRule = regexp.MustCompile(`(?i)(\+|positive )(s|w|south|west)\b|\b(s|w|south|west)(\+| positive)`)
)

func mentions(name, hemisphere string) bool {
	return slices.ContainsFunc(strings.Fields(words(name)), func(word string) bool { return hemisphereOf(word) == hemisphere })
}

// hintedBy reports whether some word of a name may mean the negative hemisphere.
func (a axis) hintedBy(name string) bool {
	return slices.ContainsFunc(strings.Fields(words(name)), a.hint.MatchString)
}

// hemisphereInName applies a name such as Longitude (°W).
func (p *positions) hemisphereInName(c, other *coordinate, s sample) error {
	name := p.cells[c.column]
	// With north_lat beside it, south_lat is an edge of a box. With lon_s beside it, the s of lat_s means something else.
	opposite := func(cell string) bool { return c.names.loose.MatchString(words(cell)) && mentions(cell, c.positive) }
	plain, otherName := mentions(name, c.negative), p.cells[other.column]
	shared := other.column != c.column && (mentions(otherName, c.negative) || !plain && c.hintedBy(otherName))
	if c.side != none || !c.hintedBy(name) || shared {
		return nil
	}
	if signRule.MatchString(name) || slices.ContainsFunc(p.cells, opposite) {
		if reversedRule.MatchString(name) {
			return ask("%q may count the hemisphere %s (south or west) as positive: %s", name, c.negative, hemispheresAdvice)
		}
		return nil
	}
	var below, above bool
	for _, cells := range s {
		lat, lon, _ := p.texts(cells)
		if c.axis == longitude {
			lat = lon
		}
		if x, hemisphere, err := c.parse(lat); err == nil && hemisphere == "" {
			below, above = below || x < 0, above || x > 0
		}
	}
	switch {
	case !plain && above:
		return ask("%q may name the hemisphere %s (south or west): %s", name, c.negative, hemispheresAdvice)
	case !plain:
	case below && above:
		return ask("%q names the hemisphere %s (south or west), but has numbers of both signs: %s", name, c.negative, hemispheresAdvice)
	case below:
		c.namedSign = -1
	default:
		c.namedSign = 1
	}
	return nil
}
