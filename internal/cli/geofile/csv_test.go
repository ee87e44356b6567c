package geofile

import (
	"math"
	"strings"
	"testing"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	clean := fixture(t, "places.csv")
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	delimited := func(d string) string { return with(`"Quay, east"`, "Quay, east", ",", d) }
	german := strings.ReplaceAll(delimited(";"), ".", ",")
	runCases(t, []readCase{
		{"semicolons", delimited(";"), Options{}, places},
		{"tabs", delimited("\t"), Options{}, places},
		{"bars", delimited("|"), Options{}, places},
		{"chosen delimiter", delimited(":"), Options{Delimiter: ":"}, places},
		{"decimal commas", german, Options{}, places},
		{"quoted decimal commas", with("52.5", `"52,5"`, "1234.5", `"1234,5"`), Options{}, places},
		{"thousands points", strings.Replace(german, "1234", "1.234", 1), Options{}, places + "\nnote 2 x1 1.234,5 as 1234.5: …"},
		{"thousands spaces", strings.Replace(german, "1234", "1\u00a0234", 1), Options{}, places + "\nnote …"},
		{"thousands commas", with("1234.5", `"1,234.5"`), Options{}, places + "\nnote …"},
		{"sep line", "sep=~\r\n" + delimited("~"), Options{}, places},
		{"title", "Places by lat and lon\n,,,\nMade by,\"me\n\n" + clean, Options{}, places + "\nnote 1 x2 Places by lat and lon: …skipped"},
		{"empty rows", with("\n", "\n\n,,,,,\n \n"), Options{}, places},
		{"padding", with(`"Quay, east"`, `"Quay, east"`, ",", " , "), Options{}, places},
		{"trailing delimiter", with("\n", ",\n"), Options{}, places},
		{"Latitude", with("lat,lon", "Latitude,Longitude"), Options{}, places},
		{"LAT", with("id,", "ID,", "lat,lon", "LAT,LONG"), Options{}, places},
		{"lng", with("lat,lon", "lat (°),lng (°)"), Options{}, places},
		{"prefixed", with("lat,lon", "stop_lat,stop_lon"), Options{}, places + "\nnote …"},
		{"camel case", with("lat,lon", "gpsLatitude,gpsLongitude"), Options{}, places + "\nnote …"},
		{"hemispheres", with("52.5", "52.5 N", "-33.9", "S33.9", "13.4", "13°24′E"), Options{}, places},
		{"x and y", with("lat,lon", "Y,X"), Options{}, places + "\nnote …"},
		{"chosen", with("lat,lon", "Breite,Länge"), Options{Lat: "breite", Lon: "länge"}, places},
		{"typography", with("-33.9", "\u221233.9°"), Options{}, places},
		{"no header", clean[strings.Index(clean, "\n")+1:], Options{Columns: strings.Split("id,name,lat,lon,visitors,code", ",")}, places},
		{"totals", clean + "Total,,18.6,164.6,1246.5,\n", Options{}, places + "\nbad 4: …totals…"},
	})
}

func TestCSVColumns(t *testing.T) {
	runCases(t, []readCase{
		{"name", "name,lat,lon\nTotal,1,2", Options{}, "Total 1,2"},
		{"--id wins", "id,name,code,lat,lon\n1,n,007,1,2", Options{ID: "code"}, `007 1,2 id=1 name="n"`},
		{"no id", "code,lat,lon\nx,1,2", Options{}, "error line 1: …code, lat, lon…--id…--row-ids"},
		{"row ids", "lat,lon\n1,2\nx,2\n3,4", Options{RowIDs: true}, "1 1,2\nbad 3: …\n3 3,4"},
		{"repeated ids", "id,lat,lon,v\na,1,2,5\na,3,4,", Options{}, "a 1,2 v=5\na 3,4 v=0\nnote 3 x1 a: an id is repeated…"},
		{"no position", "a,b\n1,2", Options{}, `error …begins "a,b"…--lat and --lon…--columns…`},
		{"mistyped --lat", "id,lat,lon\na,1,2", Options{Lat: "lta"}, `error …"lta"…begins "id,lat,lon"…`},
		{"mistyped --id", "id,code,lat,lon\na,b,1,2", Options{ID: "cod"}, `error line 1: there is no "cod" …"id, code, lat, lon"…`},
		{"truth", "id,lat,lon,a,b,c\nx,1,2,TRUE,False,'TRUE", Options{}, `x 1,2 a=true b=false c="TRUE"` + "\nnote 2 x2 TRUE: …"},
		{"two positions", "id,from_lat,from_lon,to_lat,to_lon\na,1,2,3,4", Options{}, `error …"from_lat"…"to_lat"…--lat`},
		{"one chosen", "id,lat,lon,lat,lon\na,1,2,3,4", Options{Lat: "4", Lon: "5"}, "a 3,4 _lat=1 _lon=2\nnote …_lat…\nnote …_lon…"},
		{"awkward names", "id,lat,lon,v,v,v_2,\na,1,2,3,4,5,6", Options{}, "a 1,2 v=3 v_3=4 v_2=5 column_7=6\nnote …v_3…\nnote …column_7…"},
		{"height", "id,lat,lon,Z,alt\na,1,2,0,9\nb,1,2,,9", Options{}, "a 1,2,0 alt=9\nb 1,2 alt=9"},
		{"empty between tabs", "id\tv\tlat\tlon\na\t\t1\t2", Options{}, "a 1,2 v=0"},
		{"WKT", "id,WKT\na,POINT Z (2 1 3)\nb,\"SRID=4326;linestring(0 0, 1 1)\"\nc,POINT EMPTY\nd,POINT(1)\ne,\nf,POINT M (1 2 3)", Options{},
			"a 1,2,3\n" + `b {"type":"LineString","coordinates":[[0,0],[1,1]]}` + "\n" + `c {"type":"Feature","geometry":null,"properties":{}}` +
				"\nbad 5: …WKT…\nbad 6: …empty\nbad 7: …measures…\nnote 4 …"},
		{"GeoJSON beside a point", "id,lat,lon,geom\n" + `a,5,6,"{""type"":""Point"",""coordinates"":[2,1]}"`, Options{},
			"a 1,2 _lat=5 _lon=6\nnote …\nnote …"},
		{"projected", "id,x,y\n" + strings.Repeat("a,1113194.9079327357,0\n", 50), Options{},
			"error …--crs EPSG:3857…"},
		{"Web Mercator", "id,x,y\na,\"1,113,194.9079327357\",5621521.486192066", Options{CRS: "epsg:3857"}, "a 45,10\nnote …"},
		{"SRID", "id,wkt\na,SRID=3857;POINT(1 2)", Options{}, "bad 2: …--crs EPSG:3857…"},
	})
}

func TestCSVBadRowsAreReportedByLine(t *testing.T) {
	runCases(t, []readCase{{"rows", `Title
id,lat,lon,v
a,1,2,"two
lines"
b,151,33,1
c,NaN,2,1
d,,2,1
,1,2,1
e,1,2
f,1,5,2,5,1
g,1,2,"5" pipe
h,1,2,5" pipe
i,1,2,"open
j,1,2,1`, Options{}, `a 1,2 v="two\nlines"
bad 5: latitude 151 …--lat and --lon
bad 6: latitude "NaN" is not a decimal number
bad 7: latitude is empty
bad 8: the id…is empty
bad 9: the header has 4 cells and the row has 3
bad 10: the header has 4 cells and the row has 6
bad 11: …quote…
h 1,2 v="5\" pipe"
bad 13: …up to line 14…
note 1 …`}})
}

func TestAngles(t *testing.T) {
	for text, want := range map[string]float64{
		"33.5 S": -33.5, "s 33,5°": -33.5, "N33.5": 33.5, "33°30'": 33.5, "-0°30'": -0.5, "N 33° 07.5'": 33.125,
		`33°07'30"S`: -33.125, "33º 7′ 30,0″ N": 33.125, "33°7’30’’": 33.125,
		"-33 S": -33, "33 30": 33.5, "-33 07 30": -33.125, "33:07:30S": -33.125, `33 deg 7' 30.00" South`: -33.125, "S033 07.500": -33.125, "33d07'30\"": 33.125,
	} {
		x, hemisphere, err := latitude.parse(text)
		if got, _ := latitude.place(x, hemisphere); err != nil || math.Abs(got-want) > 1e-12 {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"33 E": "swapped", "N 33 S": "not a decimal", "3330'": "not a decimal", "1 234": "not a decimal",
		"33°60'": "below 60", `33°1'60"`: "below 60", "33.5°30'": "whole degrees",
	} {
		if got, _, err := latitude.parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestCellValues(t *testing.T) {
	const ambiguous = ""
	point, comma, unknown := numerals{mark: '.'}, numerals{mark: ',', anyComma: true}, numerals{anyComma: true}
	for _, c := range []struct {
		cell     string
		numerals numerals
		want     string
	}{
		{"1.50", point, "1.50"}, {"-5", point, "-5"}, {"\u22125", point, "-5"}, {"true", point, "true"}, {`{"a": [1]}`, point, `{"a":[1]}`},
		{"007", point, `"007"`}, {"+49", point, `"+49"`}, {`"5"`, point, `"\"5\""`}, {"Nan", point, `"Nan"`}, {"12e345", point, `"12e345"`},
		{"12345678901234567890", point, "12345678901234567890"}, {"555 123 456", point, `"555 123 456"`},
		{"'5", point, `"5"`}, {"'=1+1", point, `"=1+1"`}, {`'" a "`, point, `" a "`}, {"'s-Hertogenbosch", point, `"'s-Hertogenbosch"`},
		{"1,2", point, `"1,2"`}, {"12,5", comma, "12.5"}, {"12,5", unknown, "12.5"}, {"1.5", comma, "1.5"}, {"0.125", comma, "0.125"},
		{"1.234", point, "1.234"}, {"1,234", comma, "1.234"}, {"1,234", point, ambiguous}, {"1.234", comma, ambiguous}, {"1.234", unknown, ambiguous},
		{"1,234", numerals{mark: '.', settled: true}, "1234"}, {"1.234", numerals{mark: ',', settled: true}, "1234"},
		{"1.234.567", comma, "1234567"}, {"1.234.567", unknown, `"1.234.567"`}, {"192.168.100.200", comma, `"192.168.100.200"`},
		{"31.01.2024", comma, `"31.01.2024"`},
	} {
		got, _, err := cellValue(c.cell, c.numerals)
		if c.want == ambiguous && (err == nil || !strings.Contains(err.Error(), "--decimal")) || c.want != ambiguous && (err != nil || got != c.want) {
			t.Errorf("%q with %+v: got %s, %v; want %q", c.cell, c.numerals, got, err, c.want)
		}
	}
}
