package redisgeo

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"latlng/internal/lang/args"
	"latlng/internal/spatial/geo"
)

// The errors are in Redis's words, which clients match.
var (
	ErrSyntax   = errors.New("syntax error")
	ErrNoMember = errors.New("could not decode requested zset member")

	errFloat   = errors.New("value is not a valid float")
	errInteger = errors.New("value is not an integer or out of range")
	errUnit    = errors.New("unsupported unit provided. please use M, KM, FT, MI")
	errCount   = errors.New("COUNT must be > 0")
	errAny     = errors.New("the ANY argument requires COUNT argument")

	errRadius         = errors.New("need numeric radius")
	errWidth          = errors.New("need numeric width")
	errHeight         = errors.New("need numeric height")
	errNegativeRadius = errors.New("radius cannot be negative")
	errNegativeBox    = errors.New("height or width cannot be negative")
)

var errStore = errors.New("STORE and STOREDIST are not supported; search without them, and GEOADD the results")

// number reads a float, which may be infinite.
func number(s *args.Scanner, invalid error) float64 {
	f, err := strconv.ParseFloat(string(s.Next()), 64)
	if err != nil || math.IsNaN(f) {
		s.Fail(invalid)
		return 0
	}
	return f
}

// ReadPoint reads a longitude and a latitude within Redis's grid.
func ReadPoint(s *args.Scanner) geo.Point {
	p := geo.Point{Lon: number(s, errFloat), Lat: number(s, errFloat)}
	if math.Abs(p.Lon) > 180 || math.Abs(p.Lat) > maxLat {
		s.Fail(fmt.Errorf("invalid longitude,latitude pair %f,%f", p.Lon, p.Lat))
		return geo.Point{}
	}
	return p
}

// ReadUnit reads the name of a unit.
func ReadUnit(s *args.Scanner) Unit {
	switch {
	case s.Keyword("M"):
	case s.Keyword("KM"):
		return 1000
	case s.Keyword("FT"):
		return 0.3048
	case s.Keyword("MI"):
		return 1609.34 // Redis's mile is 4 mm short
	default:
		s.Fail(errUnit)
	}
	return Meter
}

// A Form is the grammar of one of the search commands.
type Form uint8

// The forms of a search.
const (
	GeoSearch         Form = iota
	GeoRadius              // and its _RO
	GeoRadiusByMember      // likewise
)

// Parse reads the arguments that follow a search's key. The verb is the command's name as it was typed.
func (q *Search) Parse(s *args.Scanner, form Form, verb []byte) {
	switch form {
	case GeoRadius:
		q.readCenter(s, fromPoint)
		q.readRadius(s)
	case GeoRadiusByMember:
		q.readCenter(s, fromMember)
		q.readRadius(s)
	}
	for s.More() {
		switch {
		case form == GeoSearch && q.readArea(s), q.readOption(s):
		case form != GeoSearch && s.Len() > 1 && (s.Keyword("STORE") || s.Keyword("STOREDIST")):
			s.Fail(errStore)
		default:
			s.Fail(ErrSyntax)
		}
	}
	switch {
	case s.Err() != nil:
	case q.from == fromNowhere:
		s.Fail(fmt.Errorf("exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", verb))
	case q.shape == noShape:
		s.Fail(fmt.Errorf("exactly one of BYRADIUS and BYBOX can be specified for %s", verb))
	case q.anyWillDo && q.Count == 0:
		s.Fail(errAny)
	}
}

// readArea reads a centre or a shape, if one comes next. Each may be repeated, but not contradicted.
func (q *Search) readArea(s *args.Scanner) bool {
	switch {
	case q.from != fromMember && s.Len() > 2 && s.Keyword("FROMLONLAT"):
		q.readCenter(s, fromPoint)
	case q.from != fromPoint && s.Len() > 1 && s.Keyword("FROMMEMBER"):
		q.readCenter(s, fromMember)
	case q.shape != box && s.Len() > 2 && s.Keyword("BYRADIUS"):
		q.readRadius(s)
	case q.shape != circle && s.Len() > 3 && s.Keyword("BYBOX"):
		q.shape, q.width, q.height = box, number(s, errWidth), number(s, errHeight)
		if q.width < 0 || q.height < 0 {
			s.Fail(errNegativeBox)
		}
		q.Unit = ReadUnit(s)
	default:
		return false
	}
	return true
}

func (q *Search) readCenter(s *args.Scanner, from origin) {
	if q.from = from; from == fromMember {
		q.member = s.Next()
	} else {
		q.Center = ReadPoint(s)
	}
}

func (q *Search) readRadius(s *args.Scanner) {
	if q.shape, q.radius = circle, number(s, errRadius); q.radius < 0 {
		s.Fail(errNegativeRadius)
	}
	q.Unit = ReadUnit(s)
}

// readOption reads an option that all the forms have, if one comes next.
func (q *Search) readOption(s *args.Scanner) bool {
	switch {
	case s.Keyword("ASC"):
		q.Desc = false
	case s.Keyword("DESC"):
		q.Desc = true
	case s.Len() > 1 && s.Keyword("COUNT"):
		var err error
		if q.Count, err = strconv.Atoi(string(s.Next())); err != nil {
			s.Fail(errInteger)
		} else if q.Count <= 0 {
			s.Fail(errCount)
		}
	case s.Keyword("ANY"):
		q.anyWillDo = true
	case s.Keyword("WITHDIST"):
		q.WithDist = true
	case s.Keyword("WITHHASH"):
		q.WithHash = true
	case s.Keyword("WITHCOORD"):
		q.WithCoord = true
	default:
		return false
	}
	return true
}
