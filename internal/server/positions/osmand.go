package positions

import (
	"bytes"
	"errors"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// ReadOsmAnd reads the reports of OsmAnd and Traccar Client: parameters in the query, in a form or as
// JSON, or the nested JSON of Traccar Client 9. Clients often mislabel a body, so its first byte decides.
func (b *Batch) ReadOsmAnd(query url.Values, body []byte) error {
	shared := parameters{}
	shared.add(query)
	if body = bytes.TrimSpace(body); len(body) > 0 && (body[0] == '{' || body[0] == '[') {
		return b.eachObject(body, func(item gjson.Result) error { return b.readOsmAndJSON(maps.Clone(shared), item) })
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return b.fault("", errors.New("the body is neither a form nor JSON"))
	}
	shared.add(form)
	return b.readParameters(shared)
}

// parameters are those of one report that have yet to be read. What remains of them becomes fields.
type parameters map[string]value

func (p parameters) add(values url.Values) {
	for name, given := range values {
		p[name] = value{name: name, text: strings.TrimSpace(given[len(given)-1])}
	}
}

// take removes the parameters that have one meaning, and returns the first that has a value.
func (p parameters) take(names ...string) value {
	found := value{name: names[0]}
	for _, name := range names {
		if v := p[name]; found.text == "" && v.text != "" {
			found = v
		}
		delete(p, name)
	}
	return found
}

func (b *Batch) readOsmAndJSON(p parameters, item gjson.Result) error {
	members, err := b.split(item)
	if err != nil {
		return err
	}
	if err := b.countMembers(len(p)); err != nil { // each item has its own copy of the query
		return err
	}
	var locations gjson.Result
	for _, m := range members {
		if m.name == "location" && m.value.Type == gjson.JSON {
			locations = m.value
		} else {
			p[m.name] = valueOf(m.name, m.value)
		}
	}
	if !locations.Exists() {
		return b.readParameters(p)
	}
	if locations.IsObject() {
		return b.readLocation(p, locations)
	}
	for _, location := range locations.ForEach {
		if err := b.readLocation(maps.Clone(p), location); err != nil {
			return err
		}
	}
	return nil
}

// takeID also drops the names of a credential, which must never become fields.
func (p parameters) takeID() value {
	p.take("user", "password")
	return p.take("id", "deviceid", "device_id")
}

// readLocation reads Traccar Client's nested form, which has speeds in metres a second and the battery as a fraction.
func (b *Batch) readLocation(p parameters, location gjson.Result) error {
	at := func(path string) value { return valueOf("location."+path, location.Get(path)) }
	extras, err := b.split(location.Get("extras"))
	if err != nil {
		return err
	}
	for _, m := range extras {
		if _, given := p[m.name]; !given && m.name != "" {
			p[m.name] = valueOf(m.name, m.value)
		}
	}
	p.take("speed_unit")
	p["moving"], p["odometer"], p["activity"] = at("is_moving"), at("odometer"), at("activity.type")
	r := report{
		id: p.takeID(), lat: at("coords.latitude"), lon: at("coords.longitude"), time: at("timestamp"),
		speed: at("coords.speed"), speedUnit: 1, battery: at("battery.level"), batteryUnit: 100,
		accuracy: at("coords.accuracy"), heading: at("coords.heading"), altitude: at("coords.altitude"),
		charging: at("battery.is_charging"), alarm: p.take("alarm"), others: p,
	}
	return b.addReport(&r)
}

var speedUnits = map[string]float64{"mps": 1, "kmh": kilometrePerHour, "kn": knot, "mph": milePerHour}

func (b *Batch) readParameters(p parameters) error {
	r := report{
		id: p.takeID(), lat: p.take("lat", "latitude"), lon: p.take("lon", "longitude"), time: p.take("timestamp"),
		speed: p.take("speed"), speedUnit: knot, battery: p.take("batt", "battery", "batproc"), batteryUnit: 1,
		accuracy: p.take("accuracy"), heading: p.take("bearing", "heading"), altitude: p.take("altitude"),
		charging: p.take("charge", "charging"), alarm: p.take("alarm"), others: p,
	}
	if pair := p.take("location"); pair.text != "" {
		lat, lon, _ := strings.Cut(pair.text, ",")
		r.lat, r.lon = value{name: pair.name, text: strings.TrimSpace(lat)}, value{name: pair.name, text: strings.TrimSpace(lon)}
	}
	// The two apps share these names and not their meanings. Traccar Client sends knots, seconds and no
	// hdop. OsmAnd sends metres a second, milliseconds, and its accuracy in metres as hdop.
	if p["hdop"].text != "" && r.accuracy.text == "" && inMilliseconds(r.time.text) {
		r.accuracy, r.speedUnit = p.take("hdop"), 1
	}
	if unit := p.take("speed_unit"); unit.text != "" {
		if r.speedUnit = speedUnits[unit.text]; r.speedUnit == 0 {
			return b.fault(unit.name, errors.New("must be one of mps, kmh, kn, mph"))
		}
	}
	r.time.text = standardTime(r.time.text)

	// Traccar Client sends a heartbeat without a position when it has no fix. Were that refused, it
	// would be sent again for ever, with every later report waiting behind it. Each time that tracking
	// is turned on, it also sends its token for push messages, which is neither a fault nor a field.
	valid, token := p.take("valid").text, p.take("notificationToken").text
	noFix := r.lat.text == "" && r.lon.text == "" && (r.time.text != "" || token != "")
	if r.id.text != "" && (noFix || valid == "false" || valid == "0") {
		b.Ignored++
		return nil
	}
	return b.addReport(&r)
}

func inMilliseconds(timestamp string) bool {
	const digits = 13
	return len(timestamp) == digits && strings.Trim(timestamp, "0123456789") == ""
}

// standardTime respells the other forms of a time that trackers send.
func standardTime(text string) string {
	if t, err := time.Parse(time.DateTime, text); err == nil {
		return t.Format(time.RFC3339Nano)
	}
	if strings.Contains(text, "T") {
		return strings.Replace(text, " ", "+", 1) // the plus of an offset that was not escaped
	}
	return text
}
