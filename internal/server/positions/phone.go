package positions

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"latlng/internal/command"
	"latlng/internal/engine"
	"latlng/internal/lang/args"
	"latlng/internal/spatial/geo"
)

// Speeds, in metres a second.
const (
	knot             = 1852.0 / 3600
	kilometrePerHour = 1000.0 / 3600
	milePerHour      = 1609.344 / 3600
)

// A value is one of a phone's, with the name that it had in the request. The zero value is an absent one.
type value struct {
	name string
	text string // empty if it is absent
	json string // how JSON spelt it, if it came as JSON
}

// valueAt reads a member of a JSON object.
func valueAt(object gjson.Result, path string) value { return valueOf(path, object.Get(path)) }

func valueOf(name string, v gjson.Result) value {
	if v.Type == gjson.Number {
		return value{name, v.Raw, v.Raw}
	}
	return value{name, v.String(), v.Raw}
}

// A report is what a phone sends, whichever the app.
type report struct {
	id, lat, lon, time value

	speed, accuracy, heading, altitude, battery value
	speedUnit, batteryUnit                      float64 // metres a second, and percent, in one of the app's

	charging, alarm value
	others          map[string]value // by the name of their field
}

// addReport stores a report in the fields and units that all apps share. An object keeps the fields that
// a write does not name, so it names each of those: an old speed must not pass for the present one.
func (b *Batch) addReport(r *report) error {
	if r.id.text == "" {
		return b.fault(r.id.name, errMissing)
	}
	if _, ok := word(gjson.Parse(r.id.json)); !ok && r.id.json != "" {
		return b.fault(r.id.name, errNotWord)
	}
	lat, latErr := b.number(r.lat)
	lon, lonErr := b.number(r.lon)
	if err := cmp.Or(latErr, lonErr, b.countReport(r)); err != nil {
		return err
	}
	p, err := b.point(lat, lon, r.lat.name, r.lon.name)
	if err != nil {
		return err
	}
	s := engine.Set{ID: []byte(r.id.text), Value: engine.Value{Geometry: geo.FromPoint(p)}}
	if r.time.text != "" {
		if s.At, err = command.ParseDeviceTime([]byte(r.time.text)); err != nil {
			return b.fault(r.time.name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.others)) {
		if v := r.others[name]; v.text != "" {
			b.addField(&s, name, cmp.Or(v.json, v.text))
		}
	}
	for _, m := range []struct {
		field string
		value
		unit float64
	}{
		{"speed", r.speed, r.speedUnit}, {"accuracy", r.accuracy, 1}, {"heading", r.heading, 1},
		{"altitude", r.altitude, 1}, {"battery", r.battery, r.batteryUnit},
	} {
		var n float64
		if m.text != "" {
			if n, err = b.number(m.value); err != nil {
				return err
			}
		}
		if m.field != "altitude" {
			n = max(n, 0) // phones send -1 for what they do not know
		}
		b.addField(&s, m.field, hundredths(n*m.unit))
	}
	charging, alarm := absent, absent
	if on, _ := strconv.ParseBool(r.charging.text); on {
		charging = "true"
	}
	if r.alarm.text != "" {
		alarm = cmp.Or(r.alarm.json, r.alarm.text)
	}
	b.addField(&s, "charging", charging)
	b.addField(&s, "alarm", alarm)
	return b.add(&s)
}

// maxReportText bounds the ids and fields of a request's reports. What they share is sent once and
// stored for each, so the size of the body is no bound.
const maxReportText = 16 << 20

func (b *Batch) countReport(r *report) error {
	b.reportText += len(r.id.text) + len(r.alarm.text)
	for name, v := range r.others {
		b.reportText += len(name) + len(v.text)
	}
	if b.reportText > maxReportText {
		return fmt.Errorf("%w: its reports may have %d bytes of ids and fields", ErrTooMany, maxReportText)
	}
	return b.countMembers(len(r.others))
}

// absent is the value that removes a field.
const absent = "0"

// hundredths rounds off the noise of a change of units.
func hundredths(n float64) string {
	if n = math.Round(n*100) / 100; n == 0 {
		return absent
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

// maxMeasure is beyond any real one, and leaves room for a change of units.
const maxMeasure = 1e15

func (b *Batch) number(v value) (float64, error) {
	if v.text == "" {
		return 0, b.fault(v.name, errMissing)
	}
	n, ok := args.ParseFloat(bytesOf(v.text))
	if !ok || math.Abs(n) > maxMeasure {
		return 0, b.fault(v.name, errNotNumber)
	}
	return n, nil
}
