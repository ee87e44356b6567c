package query

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"latlng/internal/lang/args"
)

var (
	errStoredFence  = errors.New("a fence cannot take its area from a stored object: give the area inline as GeoJSON, with OBJECT, or make each object of a collection a zone, with ZONES FROM")
	errZonesKey     = errors.New("ZONES FROM takes the key of a collection")
	errFenceRadius  = errors.New("a NEARBY fence needs a radius in metres after its point")
	errSparseRadius = errors.New("cannot use SPARSE without a point distance")
)

// Detect is a set of kinds of event.
type Detect uint8

// The kinds of event that DETECT can name.
const (
	Enter Detect = 1 << iota
	Exit
	Inside
	Outside
	Cross
	Dwell
	Silent
	Back
)

var detectNames = [...]string{"enter", "exit", "inside", "outside", "cross", "dwell", "silent", "back"}

// String names the set's first kind, as events and DETECT spell it.
func (d Detect) String() string {
	if i := bits.TrailingZeros8(uint8(d)); i < len(detectNames) {
		return detectNames[i]
	}
	return ""
}

// Fence is the part of a query that only a fence has.
type Fence struct {
	Detect   Detect   // 0 if not given
	Commands []string // in lower case; nil for all
	NoDwell  bool
	Roam     *Roam

	HasMargin   bool
	Margin      float64 // in metres, unless MarginField is set
	MarginField string
	Dwell       time.Duration // 0 if not given
	Silent      time.Duration // likewise

	Zoned     bool
	Zones     []Zone
	ZonesAt   int    // the index in the words of the FeatureCollection, or of the key after FROM
	ZonesFrom string // the collection whose objects are the zones, in place of Zones
	Buffer    Buffer // of its zones
}

// Roam is a fence around each object of another collection.
type Roam struct {
	Key     string
	Pattern string
	Meters  float64
	Scan    string // "" if not given
}

func (p *parser) fenceOption(o option) {
	switch f := &p.fence; o {
	case optDetect:
		p.detect()
	case optCommands:
		for name := range strings.SplitSeq(string(p.name()), ",") {
			f.Commands = append(f.Commands, strings.ToLower(strings.TrimSpace(name)))
		}
	case optNoDwell:
		f.NoDwell = true
	case optMargin:
		p.margin()
	case optDwell:
		f.Dwell = p.period(o)
	case optSilent:
		f.Silent = p.period(o)
	}
}

func (p *parser) period(o option) time.Duration {
	word := p.Next()
	alone := args.Scan([][]byte{word}) // so that any fault in it is reported with the option's name
	seconds := alone.Seconds()
	if seconds <= 0 {
		p.Fail(args.InvalidBecause(word, optionNames[o]+" takes a number of seconds above 0"))
	}
	return seconds
}

func (p *parser) detect() {
	for word := range bytes.SplitSeq(p.name(), []byte(",")) {
		word = bytes.TrimSpace(word)
		i := slices.Index(detectNames[:], string(bytes.ToLower(word)))
		switch {
		case i < 0:
			p.Fail(args.Invalid(word))
			return
		case p.fence.Detect&(1<<i) != 0:
			p.Fail(args.Duplicate(word))
			return
		}
		p.fence.Detect |= 1 << i
	}
}

func (p *parser) margin() {
	word := p.name()
	p.fence.HasMargin = true
	meters, err := strconv.ParseFloat(string(word), 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		p.fence.MarginField = string(word)
	case meters >= 0 && meters <= math.MaxFloat64:
		p.fence.Margin = meters
	default:
		p.Fail(args.InvalidBecause(word, "MARGIN takes metres from 0 up, or the name of a field"))
	}
}

func (p *parser) checkFence() {
	p.refuse("when FENCE is specified", optCursor, optWithTime)
	if p.given[optDwell] {
		p.refuse("when DWELL is specified", optNoDwell)
	} else if p.fence.Detect&Dwell != 0 {
		p.notAllowed("DETECT dwell", "when DWELL is not specified")
	}
	if wanted := p.fence.Detect & (Silent | Back); wanted != 0 && !p.given[optSilent] {
		p.notAllowed("DETECT "+wanted.String(), "when SILENT is not specified")
	}
}

func (p *parser) roam() {
	p.refuse("when ROAM is specified", optMargin, optDwell, optSilent, optBuffer)
	roam := &Roam{Key: string(p.name()), Pattern: p.pattern(), Meters: meters(&p.Scanner)}
	if p.Keyword("SCAN") {
		roam.Scan = p.pattern()
	} else if p.More() {
		p.Reject()
	}
	p.fence.Roam = roam
}

func (p *parser) zones() {
	const why = "when ZONES is specified"
	if !p.fenced() {
		p.notAllowed("ZONES", "when FENCE is not specified")
	}
	p.refuse(why, optClip, optSparse)
	if p.fence.Detect&Outside != 0 {
		p.notAllowed("DETECT outside", why)
	}
	from := p.Keyword("FROM")
	p.fence.Zoned, p.fence.ZonesAt = true, p.position()
	if from && len(p.Peek(0)) == 0 {
		p.Fail(errZonesKey)
	}
	p.fence.Buffer.Meters = p.query.buffer
	collection := p.Next()
	if p.Keyword("CLIPBY") {
		p.notAllowed("CLIPBY", why)
	}
	if late := keyword(p.Peek(0), optionNames[:]); late >= 0 {
		p.notAllowed(optionNames[late], "after ZONES: put it before")
	}
	switch {
	case from:
		p.fence.ZonesFrom = string(collection)
	case p.Err() == nil:
		var err error
		p.fence.Zones, err = parseZones(collection, p.fence.Buffer)
		p.Fail(err)
	}
}
