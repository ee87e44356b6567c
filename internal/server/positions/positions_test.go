package positions

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

func newBatch() *Batch { return &Batch{MaxMembers: 1 << 20} }

// outcome shows each write as "id geometry fields time", or else the fault as "index member".
func outcome(b *Batch, err error) string {
	if f, ok := errors.AsType[*Fault](err); ok {
		return fmt.Sprintf("fault %d %s", f.Index, f.Member)
	} else if err != nil {
		return err.Error()
	}
	var lines []string
	for _, s := range b.Sets {
		fields, _ := filter.Merge(nil, nil, s.Fields)
		place := fmt.Sprintf("%q", s.Text)
		if p, z, hasZ, bare := s.Geometry.Bare(); hasZ {
			place = fmt.Sprint(p.Lat, ",", p.Lon, ",", z)
		} else if bare {
			place = fmt.Sprint(p.Lat, ",", p.Lon)
		} else if !s.IsText {
			place = s.Geometry.Type()
		}
		line := fmt.Sprintf("%s %s %s", s.ID, place, fields.AppendJSON(nil))
		if s.At != 0 {
			line += " " + time.Unix(0, s.At).UTC().Format(time.RFC3339Nano)
		}
		lines = append(lines, line)
	}
	if b.Ignored > 0 {
		lines = append(lines, fmt.Sprint(b.Ignored, " ignored"))
	}
	return strings.Join(lines, "; ")
}

const (
	plain   = `{"id":"a","lat":1,"lon":2}`
	point   = `{"type":"Point","coordinates":[2,1]}`
	feature = `{"type":"Feature","id":"a","geometry":` + point + `,"properties":null}`
	when    = " 2023-11-14T22:13:20Z"
)

var objectCases = [][2]string{
	{plain, `a 1,2 {}`},
	{"[" + plain + ", " + feature + "]", `a 1,2 {}; a 1,2 {}`},
	{plain + "\r\n\r\n" + plain + "\n", `a 1,2 {}; a 1,2 {}`},
	{`[]`, ``},
	{`{"features":[` + feature + "," + feature + `],"type":"FeatureCollection"}`, `a 1,2 {}; a 1,2 {}`},
	{`{"id":12345678901234567890,"lat":1,"lon":2,"z":3,"at":1700000000}`, `12345678901234567890 1,2,3 {}` + when},
	{`{"id":"\u00e9","lat":1,"lon":2,"at":null,"type":"van","zip":"007","n":"5","m":1.50,"e":{"a": [1]}}`, `é 1,2 {"e":{"a":[1]},"m":1.50,"n":"5","type":"van","zip":"007"}`},
	{`{"type":"Feature","bbox":[2,1,2,1],"title":"t","geometry":` + point + `,"properties":{"id":7,"at":"2023-11-14T23:13:20+01:00","lat":1}}`, `7 1,2 {"_lat":1,"title":"t"}` + when},
	{`{"type":"Feature","id":"a","geometry":` + point + `,"properties":{"id":7}}`, `a 1,2 {"id":7}`},
	{`{"type":"Feature","id":"a","geometry":null,"text":"hello","properties":[]}`, `a "hello" {}`},
	{`{"type":"Feature","id":"a","geometry":` + point + `,"properties":{"type":"Circle","radius":5}}`, `a Feature {"radius":5,"type":"Circle"}`},
	{`{"id":"a","n":1,"type":"LineString","coordinates":[[0,0],[1,1]]}`, `a LineString {"n":1}`},

	{` `, `fault 0 `},
	{`[` + plain + `,{"lat":1,"lon":2}]`, `fault 1 id`},
	{plain + "\n" + plain + "\n" + `{"id":"a","lat":91,"lon":2}`, `fault 2 lat`},
	{`{"id":"a","lat":1,"lon":181}`, `fault 0 lon`},
	{`{"id":"a","lat":1,"lng":2}`, `fault 0 lon`},
	{`{"id":"a","lat":"1","lon":2}`, `fault 0 lat`},
	{`{"id":"a","lat":1,"lon":2,"z":1e999}`, `fault 0 z`},
	{`{"id":true,"lat":1,"lon":2}`, `fault 0 id`},
	{`{"id":"a","lat":1,"lon":2,"at":"yesterday"}`, `fault 0 at`},
	{`{"id":"a","lat":1,"lon":2,"at":"2999-01-01T00:00:00Z"}`, `fault 0 at`},
	{`[` + plain + `,{"id":"a","lat":1,"lat":1,"lon":2}]`, `fault 1 lat`},
	{`[` + plain + `,{"id":"a","lat":x}]`, `fault 1 lat`},
	{`[` + plain, `fault 1 `},
	{plain + `]`, `fault 1 `},
	{`[[` + plain + `]]`, `fault 0 `},
	{`{"type":"FeatureCollection"}`, `fault 0 features`},
	{`{"type":"FeatureCollection","features":[` + feature + `,{"type":"Feature","id":"b","geometry":null}]}`, `fault 1 geometry`},
	{`{"type":"FeatureCollection","features":[{"type":"FeatureCollection","features":[]}]}`, `fault 0 type`},
	{`{"type":"Feature","id":"a","geometry":{"type":"Point","coordinates":[1]}}`, `fault 0 geometry`},
	{`{"type":"Feature","id":"a","geometry":` + point + `,"properties":{"at":[]}}`, `fault 0 properties.at`},
	{`{"type":"Feature","id":"a","geometry":` + point + `,"properties":7}`, `fault 0 properties`},
	{`{"n":` + strings.Repeat("[", 20_000), `fault 0 n.0.0.0.0.0.0.0`},
}

func TestObjects(t *testing.T) {
	for _, c := range objectCases {
		b := newBatch()
		if got := outcome(b, b.ReadObjects([]byte(c[0]))); got != c[1] {
			t.Errorf("%.200s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestOneObject(t *testing.T) {
	for body, want := range map[string]string{
		point: `a 1,2 {}`, `{"lat":1,"lon":2}`: `a 1,2 {}`, feature: `a 1,2 {}`,
		`{"id":"b","lat":1,"lon":2}`: `fault 0 id`, plain + plain: `fault 0 `, ``: `fault 0 `,
	} {
		b := newBatch()
		if got := outcome(b, b.ReadObject([]byte(body), "a")); got != want {
			t.Errorf("%s\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	if err := newBatch().ReadObjects([]byte(strings.Repeat(plain, MaxItems+1))); !errors.Is(err, ErrTooMany) {
		t.Errorf("too many items: %v", err)
	}
	shared := `{"id":"a","note":"` + strings.Repeat("x", 1<<20) + `","location":[` + strings.Repeat(location+",", 20) + location + "]}"
	if err := newBatch().ReadOsmAnd(nil, []byte(shared)); !errors.Is(err, ErrTooMany) {
		t.Errorf("a large field for each of many reports: %v", err)
	}
	for limit, want := range map[int]error{6: nil, 5: ErrTooMany} {
		if err := (&Batch{MaxMembers: limit}).ReadObjects([]byte(plain + plain)); !errors.Is(err, want) {
			t.Errorf("six members in room for %d: %v", limit, err)
		}
	}
}

func TestAFieldMayNestAsDeeplyAsOtherJSON(t *testing.T) {
	for depth, refused := range map[int]bool{geo.MaxDepth: false, geo.MaxDepth + 1: true} {
		nested := strings.Repeat("[", depth) + strings.Repeat("]", depth)
		item, report := newBatch(), newBatch()
		for _, got := range []string{
			outcome(item, item.ReadObjects([]byte(`{"id":"a","lat":1,"lon":2,"n":`+nested+"}"))),
			outcome(report, report.ReadOsmAnd(nil, []byte("id=a&lat=1&lon=2&n="+nested))),
		} {
			if refused && got != "fault 0 n" || !refused && got != `a 1,2 {"n":`+nested+"}" {
				t.Errorf("at depth %d: %.40s", depth, got)
			}
		}
	}
}

// driving is one report, which every app must be read to mean.
const driving = `a 1,2 {"accuracy":5,"altitude":-3,"battery":57,"heading":90,"speed":10}` + when

const location = `{"timestamp":"2023-11-14T22:13:20.000Z","coords":{"latitude":1,"longitude":2,"accuracy":5,"speed":10,"heading":90,"altitude":-3},` +
	`"battery":{"level":0.57,"is_charging":false},"extras":{}}`

// Each is a query, a body and the outcome.
var osmAndCases = [][3]string{
	{"id=a&lat=1.0&lon=2.0&timestamp=1700000000000&hdop=5.0&altitude=-3.0&speed=10.0&bearing=90.0&batproc=57", "", driving},
	{"id=a&timestamp=1700000000&lat=1&lon=2&speed=19.43844&bearing=90&altitude=-3&accuracy=5&batt=57.0", "", driving},
	{"user=u&password=p", "id=a&timestamp=1700000000&lat=1&lon=2&speed=19.44&bearing=90&altitude=-3&accuracy=5&batt=57&charge=false\n", driving},
	{"speed_unit=kmh", `[{"id":"a","timestamp":1700000000,"lat":1,"lon":2,"speed":36,"bearing":90,"altitude":-3,"accuracy":5,"batt":57}]`, driving},
	{"", `{"device_id":"a","location":` + location + `}`, driving},
	{"id=a&password=p", `{"location":[` + location + `,` + location + `]}`, driving + "; " + driving},
	{"", `{"device_id":7,"location":{"coords":{"latitude":1,"longitude":2,"speed":-1,"heading":-1},"is_moving":true,"odometer":12.5,` +
		`"battery":{"level":-1,"is_charging":true},"activity":{"type":"still"},"extras":{"alarm":"sos"},"_":"&id=7&"}}`,
		`7 1,2 {"activity":"still","alarm":"sos","charging":true,"moving":true,"odometer":12.5}`},
	{"deviceid=a&location=1,2&timestamp=2023-11-14 22:13:20&hdop=0.9&driver=Ana&speed=", "", `a 1,2 {"driver":"Ana","hdop":0.9}` + when},
	{"id=a&lat=1&lon=2&timestamp=2023-11-14T23:13:20+01:00", "", `a 1,2 {}` + when},
	{"", "id=a&timestamp=1700000000&batt=50", "1 ignored"},
	{"id=a&lat=0&lon=0&valid=false", "", "1 ignored"},
	{"", "id=a&notificationToken=secret", "1 ignored"},
	{"", "id=a&lat=1&lon=2&notificationToken=secret", `a 1,2 {}`},

	{"", "", "fault 0 id"},
	{"id=a", "", "fault 0 lat"},
	{"id=a&lat=1&timestamp=1700000000", "", "fault 0 lon"},
	{"id=a&lat={0}&lon={1}", "", "fault 0 lat"},
	{"id=a&lat=NaN&lon=2", "", "fault 0 lat"},
	{"id=a&lat=1&lon=2&speed=fast", "", "fault 0 speed"},
	{"id=a&lat=1&lon=2&speed_unit=mach", "", "fault 0 speed_unit"},
	{"id=a&lat=1&lon=2&timestamp=noon", "", "fault 0 timestamp"},
	{"id=a&location=1", "", "fault 0 location"},
	{"", "id=%zz", "fault 0 "},
	{"", `{"device_id":{},"location":` + location + `}`, "fault 0 device_id"},
	{"id=a", `{"location":[` + location + `,{"coords":{"latitude":1}}]}`, "fault 1 location.coords.longitude"},
}

func TestOsmAnd(t *testing.T) {
	for _, c := range osmAndCases {
		query, _ := url.ParseQuery(c[0])
		b := newBatch()
		if got := outcome(b, b.ReadOsmAnd(query, []byte(c[1]))); got != c[2] {
			t.Errorf("%s %s\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

var ownTracksCases = [][3]string{
	{"id=a", `{"_type":"location","lat":1,"lon":2,"tst":1700000000,"vel":36,"acc":5,"cog":90,"alt":-3,"batt":57,"bs":1,"SSID":"home"}`, driving},
	{"u=ana&d=van", `{"_type":"location","lat":1,"lon":2,"topic":"owntracks/x/y","bs":2}`, `ana/van 1,2 {"charging":true}`},
	{"", `{"_type":"location","lat":1,"lon":2,"topic":"owntracks/ana/van","tid":"01"}`, `ana/van 1,2 {"tid":"01"}`},
	{"", `{"_type":"location","lat":1,"lon":2,"tid":"av"}`, `av 1,2 {"tid":"av"}`},
	{"", ``, ``},
	{"", `[{"_type":"waypoint","lat":1,"lon":2},{"_type":"status"}]`, `2 ignored`},

	{"", `{"_type":"location","lat":1,"lon":2}`, `fault 0 id`},
	{"d=van", `{"_type":"location","lat":1}`, `fault 0 lon`},
	{"d=van", `{"_type":"encrypted","data":"AAAA"}`, `fault 0 _type`},
	{"d=van", plain, `fault 0 _type`},
}

func TestOwnTracks(t *testing.T) {
	for _, c := range ownTracksCases {
		query, _ := url.ParseQuery(c[0])
		b := newBatch()
		if got := outcome(b, b.ReadOwnTracks(query, nil, []byte(c[1]))); got != c[2] {
			t.Errorf("%s %s\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

// FuzzReaders requires that whatever is accepted can be stored and shown, and that the body is left alone.
func FuzzReaders(f *testing.F) {
	for _, c := range objectCases[:len(objectCases)-1] {
		f.Add("", c[0])
	}
	for _, c := range append(osmAndCases, ownTracksCases...) {
		f.Add(c[0], c[1])
	}
	f.Fuzz(func(t *testing.T, rawQuery, text string) {
		query, _ := url.ParseQuery(rawQuery)
		body := []byte(text)
		for _, read := range []func(*Batch) error{
			func(b *Batch) error { return b.ReadObjects(body) },
			func(b *Batch) error { return b.ReadObject(body, "a") },
			func(b *Batch) error { return b.ReadOsmAnd(query, body) },
			func(b *Batch) error { return b.ReadOwnTracks(query, http.Header{}, body) },
		} {
			b := newBatch()
			if err := read(b); err != nil {
				if _, ok := errors.AsType[*Fault](err); !ok && !errors.Is(err, ErrTooMany) {
					t.Fatalf("an error that blames no item: %v", err)
				}
				continue
			}
			for _, s := range b.Sets {
				fields, _ := filter.Merge(nil, nil, s.Fields)
				if len(s.ID) == 0 || s.At < 0 || !fields.Valid() || !gjson.ValidBytes(fields.AppendJSON(nil)) || !s.IsText && !gjson.ValidBytes(s.Geometry.AppendJSON(nil)) {
					t.Fatalf("accepted %s", outcome(b, nil))
				}
			}
		}
		if string(body) != text {
			t.Fatal("the body was changed")
		}
	})
}

func BenchmarkHundredPositions(b *testing.B) {
	body := []byte(strings.Repeat(`{"id":"truck123456","lat":33.1234567,"lon":-112.1234567}`+"\n", 100))
	b.ReportAllocs()
	for b.Loop() {
		if err := newBatch().ReadObjects(body); err != nil {
			b.Fatal(err)
		}
	}
}
