package geofile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Windows has no zone files
)

// A clock reads the times of one file, as people and programs write them.
type clock struct {
	zone   *time.Location // of the times that name none, or nil
	orders []string       // of day, month and year: those that have fitted every date so far
	chosen bool           // by --date-order
	used   bool           // some date needed an order
}

// dateOrders has the layouts of the dates that are only numbers, and do not begin with a whole year.
var dateOrders = map[string][]string{"dmy": {"2 1 2006", "2 1 06"}, "mdy": {"1 2 2006", "1 2 06"}, "ymd": {"06 1 2"}}

// plainDates need no order.
var plainDates = []string{"2006 1 2", "20060102", "2006 Jan 2", "2 Jan 2006", "2 January 2006", "2 Jan 06", "Jan 2 2006", "January 2 2006"}

var (
	// dateAndTime captures a date, hours, minutes, seconds, AM or PM, and a zone.
	dateAndTime = regexp.MustCompile(`^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[ ,.]+)?(.+?)(?:,? +AT +|[T_]|,? +|,)` +
		`(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? *(?:([AP])\.?M\b\.?)? *(.*)$`)
	// compactTime captures the same from 20260131T093000Z.
	compactTime = regexp.MustCompile(`^((?:19|20)\d{6}|\d{4}-\d\d-\d\d)[T _]?(\d\d)(\d\d)(\d\d(?:\.\d+)?)?()( *[-+A-Z].*)?$`)
	// offset captures a sign, hours and minutes. A name may follow them.
	offset   = regexp.MustCompile(`^(?:UTC|GMT)? *([-+])([01]?\d)(?::?([0-5]\d))?(?: *[A-Z(\[].*)?$`)
	unixTime = regexp.MustCompile(`^(\d{9,19})(\.\d+)?$`)

	timeSpelling = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2212", "-")
	dateSpelling = strings.NewReplacer("-", " ", "/", " ", ".", " ", ":", " ", ",", " ", "SEPT ", "SEP ")
)

func newClock(zone, order string) (*clock, error) {
	c := &clock{orders: []string{"dmy", "mdy", "ymd"}}
	if dateOrders[order] != nil {
		c.orders, c.chosen = []string{order}, true
	} else if order != "" {
		return nil, fmt.Errorf("--date-order %q is not dmy, mdy or ymd", order)
	}
	if c.zone = fixedZone(strings.ToUpper(zone)); strings.EqualFold(zone, "local") {
		c.zone = time.Local
	} else if c.zone == nil && zone != "" {
		var err error
		if c.zone, err = time.LoadLocation(zone); err != nil {
			return nil, fmt.Errorf("--timezone %q is unknown: give a name such as Europe/Berlin, an offset such as +01:00, UTC or local", zone)
		}
	}
	return c, nil
}

// fixedZone returns nil unless the text is UTC or an offset from it.
func fixedZone(text string) *time.Location {
	if text == "Z" || text == "UTC" || text == "GMT" {
		return time.UTC
	}
	m := offset.FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	d, _ := time.ParseDuration(m[1] + m[2] + "h0" + m[3] + "m") // of digits alone
	return time.FixedZone("", int(d.Seconds()))
}

// ParseTime reads one time as [Read] does, for a flag of the command line.
func ParseTime(text, zone string) (time.Time, error) {
	c, err := newClock(zone, "")
	if err != nil {
		return time.Time{}, err
	}
	if _, err := time.Parse(time.DateOnly, text); err == nil {
		text += " 00:00"
	}
	t, err := c.parse(text)
	if errors.Is(err, errNoTime) { // whose advice is for a file
		err = fmt.Errorf("%.100q is neither a date, such as 2026-01-31, nor one with a time of day, nor all the digits of a Unix time", text)
	}
	return t, err
}

func (c *clock) parse(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = c.parseLoosely(timeSpelling.Replace(strings.ToUpper(text)))
	}
	switch {
	case text == "":
		return t, errors.New("the time is empty")
	case err != nil:
		return t, fmt.Errorf("the time %.100q %w", text, err)
	case t.Unix() <= 0:
		return t, fmt.Errorf("the time %.100q is not after 1970", text)
	}
	return t, nil
}

var errNoTime = errors.New("is neither a date with a time of day, such as 2026-01-31 09:30:00, nor all the digits of a Unix time: " +
	"name a date and a time in two columns as in --at date,time, and have a spreadsheet show its serial numbers as dates")

func (c *clock) parseLoosely(text string) (time.Time, error) {
	m := dateAndTime.FindStringSubmatch(text)
	if m == nil {
		m = compactTime.FindStringSubmatch(text)
	}
	if m == nil {
		return parseUnixTime(text)
	}
	hour, _ := strconv.Atoi(m[2])
	minute, _ := strconv.Atoi(m[3])
	seconds, _ := time.ParseDuration("0" + strings.Replace(m[4], ",", ".", 1) + "s")
	if hour > 23 || minute > 59 || seconds >= 61*time.Second || m[5] != "" && hour > 12 {
		return time.Time{}, errors.New("has no such time of day")
	}
	if m[5] != "" {
		hour = hour%12 + 12*strings.Index("AP", m[5])
	}
	day, err := c.parseDate(m[1])
	if err != nil {
		return day, err
	}
	return c.inZone(day.Add(time.Duration(hour)*time.Hour+time.Duration(minute)*time.Minute+seconds), strings.TrimSpace(m[6]))
}

// parseUnixTime tells seconds, milliseconds, microseconds and nanoseconds apart by their number of digits.
func parseUnixTime(text string) (time.Time, error) {
	m := unixTime.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, errNoTime
	}
	// As Unix times these would pass for the last century: .NET's ticks, and a logger's yymmddhhmmss.
	if _, err := time.Parse("060102150405", text); len(m[1]) == 18 || err == nil && text[0] == '2' {
		return time.Time{}, errors.New("may be a Unix time or another kind of number: write it as in 2026-01-31T09:30:00Z")
	}
	since, err := time.ParseDuration(text + []string{"s", "ms", "us", "ns"}[(len(m[1])-9)/3])
	if err != nil {
		return time.Time{}, errNoTime
	}
	return time.Unix(0, 0).Add(since), nil
}

// parseDate returns the midnight in UTC. A date that fits only some orders rules the others out for the whole file.
func (c *clock) parseDate(text string) (time.Time, error) {
	date := strings.Join(strings.Fields(dateSpelling.Replace(text)), " ")
	parse := func(layouts []string) (time.Time, bool) {
		for _, layout := range layouts {
			if day, err := time.Parse(layout, date); err == nil {
				return day, true
			}
		}
		return time.Time{}, false
	}
	if day, ok := parse(plainDates); ok {
		return day, nil
	}
	var orders []string
	var days []time.Time
	for _, order := range c.orders {
		// Nobody writes the month first with points.
		if day, ok := parse(dateOrders[order]); ok && (c.chosen || order == "dmy" || !strings.Contains(text, ".")) {
			orders, days = append(orders, order), append(days, day)
		}
	}
	if orders == nil {
		return time.Time{}, fmt.Errorf("has no date in the order %s (--date-order)", strings.Join(c.orders, " or "))
	}
	c.orders, c.used = orders, true
	if days = slices.CompactFunc(days, time.Time.Equal); len(days) > 1 {
		const layout = "2 January 2006"
		return time.Time{}, ask("could be on %s or %s: give --date-order %s", days[0].Format(layout), days[1].Format(layout), strings.Join(orders, " or "))
	}
	return days[0], nil
}

// inZone returns when the clocks of a zone showed a time, which is given as if in UTC.
func (c *clock) inZone(shown time.Time, name string) (time.Time, error) {
	zone := fixedZone(name)
	if zone != nil {
		name = ""
	} else if zone = c.zone; zone == nil {
		return shown, ask("has no offset from UTC: give its time zone, as in --timezone UTC or --timezone Europe/Berlin")
	}
	var found []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		abbreviation, ahead := shown.Add(near).In(zone).Zone()
		t := shown.Add(-time.Duration(ahead) * time.Second)
		if _, then := t.In(zone).Zone(); then == ahead && (name == "" || name == abbreviation) {
			found = append(found, t)
		}
	}
	switch {
	case found == nil && name != "":
		return shown, fmt.Errorf("ends in %.20q, which is not what --timezone %s is called on that day", name, zone)
	case found == nil:
		return shown, fmt.Errorf("was skipped when the clocks of %s went forward: check --timezone", zone)
	case !found[0].Equal(found[len(found)-1]):
		return shown, fmt.Errorf("came twice, as the clocks of %s went back: write its offset, or give that as --timezone", zone)
	}
	return found[0], nil
}
