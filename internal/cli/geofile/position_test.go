package geofile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/transform"
)

// runRows is runCases for those whose notes do not matter.
func runRows(t *testing.T, cases []readCase) {
	t.Helper()
	check(t, cases, func(line string) bool { return strings.HasPrefix(line, "note ") })
}

func TestHemispheresOutsideTheCell(t *testing.T) {
	const santiago = "a -33.9,-70.6"
	var cases []readCase
	for _, header := range []string{
		"LATITUDE,N/S,LONGITUDE,E/W", "Latitude,LatitudeDir,Longitude,LongitudeDir", "GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef",
		"lat,lat_dir,lon,lon_dir", "lat,NS,lon,EW", "lat,NorS,lon,W/E", "lat,N/S Indicator,lon,E/W Indicator", "lat,Hemisphere,lon,Hemisphere", "lat,dir,lon,dir", "lat,,lon,",
		"gps_lat,gps_lat_hem,gps_lon,gps_lon_hem", "Lat,Nord/Süd,Lon,Ost/West",
	} {
		for _, row := range []string{"33.9,S,70.6,W", "-33.9,S,-70.6,W", "33.9,south,70.6,West", "33.9 S,S,70 36 W,W"} {
			cases = append(cases, readCase{header + " " + row, "id," + header + "\na," + row, Options{}, santiago})
		}
	}
	for _, header := range []string{"Latitude (°S),Longitude (°W)", "Lat [deg S],Long [deg W]", "lat_S,lon_W", "Lat (oS),Lon (oW)", "Lat (DD-S),Lon (DD-W)", "South Latitude,West Longitude", "lat (degrees_south),lon (degrees_west)"} {
		for _, row := range []string{"33.9,70.6", "-33.9,-70.6"} {
			cases = append(cases, readCase{header + " " + row, "id," + header + "\na," + row, Options{}, santiago})
		}
	}
	for _, header := range []string{"Latitude (°N),Longitude (°E)", "Latitude (N/S),Longitude (E/W)", "lat (S negative),lon (W negative)", "lat (-S),lon (-W)", "lat (N+ S-),lon (+E/-W)", "s_lat,s_lon", "Ship's latitude,longitude"} {
		cases = append(cases, readCase{header, "id," + header + "\na,1,2\nb,-1,-2", Options{}, "a 1,2\nb -1,-2"})
	}
	runRows(t, append(cases, []readCase{
		{"apart", "id,lon_ref,lat_ref,v,lat,lon\na,W,N,5,1,2", Options{}, "a 1,-2 v=5"},
		{"named only by their axes", "id,lat,lon,lat_h,lon_h\na,1,2,S,W", Options{}, "a -1,-2"},
		{"both in one", "id,lat,lon,Hemisphere\na,1,2,SW\nb,1,2,NE", Options{}, "a -1,-2\nb 1,2"},
		{"in Spanish", "id,lat,N/S,lon,E/O\na,1,N,2,O", Options{}, `error "E/O"…--hemispheres…`},
		{"in other words", "id,lat,LatitudeDir,lon,LongitudeDir\na,1,Sur,2,Oeste", Options{}, `error "Sur"…--hemispheres…`},
		{"with a mark", "id,lat,lon,E/W\na,1,2,°W", Options{}, `error "°W"…--hemispheres…`},
		{"one named by its axis", "id,lat,lon,v,lon_h\na,1,2,3,E\nb,1,2,3,W", Options{}, `error "W", in "lon_h"…--hemispheres…`},
		{"beside signs", "id,lat,lon,Hemisphere\na,-1,2,Southern Hemisphere", Options{}, `a -1,2 Hemisphere="Southern Hemisphere"`},
		{"a street", "id,lat,lon,long_name\na,1,2,West Street", Options{}, `a 1,2 long_name="West Street"`},
		{"a name in French", "id,Latitude (N),Longitude (O)\na,1,2", Options{}, `error "Longitude (O)"…--hemispheres…`},
		{"an origin", "id,o_lat,o_lon\na,1,2", Options{}, "a 1,2"},
		{"a row of units", "id,lat,lon\n,degrees_north,degrees_west\na,1,2", Options{}, `error "degrees_west"…--hemispheres…`},
		{"a harmless row of units", "id,lat,lon\n,degrees_north,degrees_east\na,1,2", Options{}, "bad 2: …\na 1,2"},
		{"JSON before a fix", `[{"id":1,"lat":0,"ns":"","lon":0,"ew":""},{"id":2,"lat":1,"ns":"S","lon":2,"ew":"W"}]`, Options{}, "1 0,0 …\n2 -1,-2"},
		{"JSON that names them late", `[{"id":1,"lat":1,"lon":2,"ew":null},{"id":2,"lat":1,"lon":2,"ew":"W"}]`, Options{}, "error line 1: feature 2: …--hemispheres…"},
		{"only letters", "id,lat,lon,p,q\na,1,2,S,W", Options{}, `error "p" and "q"…--hemispheres…`},
		{"west positive", "id,lat,lon (+W/-E)\na,1,2", Options{}, "error …--hemispheres…"},
		{"a heading", "id,lat,lon,direction\na,1,2,W", Options{}, `a 1,2 direction="W"`},
		{"a yes or no", "id,lat,lon,lat_estimated\na,-1,2,N", Options{}, `a -1,2 lat_estimated="N"`},
		{"another position's", "id,lat,lon,dest_lat,dest_lat_ref\na,1,2,3,S", Options{}, `a 1,2 dest_lat=3 dest_lat_ref="S"`},
		{"the edge of a box", "id,north_lat,south_lat,lon\na,2,1,3", Options{Lat: "south_lat"}, "a 1,3 north_lat=2"},
		{"bad rows", "id,lat,N/S,lon,E/W\na,1,S,2,W\nb,-1,N,2,E\nc,1,,2,E\nd,1,E,2,N\ne,1 N,S,2,E", Options{},
			"a -1,-2\nbad 3: …negative…--hemispheres…\nbad 4: the hemisphere…\nbad 5: the hemisphere…\nbad 6: …not in the hemisphere…"},
		{"both signs", "id,lat,lon (W)\na,1,2\nb,1,-2", Options{}, "error …both signs…--hemispheres…"},
		{"counted westwards", "id,lat,lon (W)\na,1,2\nb,1,-2", Options{Hemispheres: []string{"N", "W"}}, "a 1,-2\nb 1,2"},
		{"as they are", "id,lat,lon (W)\na,1,2", Options{Hemispheres: []string{"N", "E"}}, "a 1,2"},
		{"chosen", "id,lat,lon,p,q\na,1,2,S,W", Options{Hemispheres: []string{"p", "5"}}, "a -1,-2"},
		{"mistyped", "id,lat,lon\na,1,2", Options{Hemispheres: []string{"W", "N"}}, "error --hemispheres…"},
	}...))
}

func TestChoicesAreNoted(t *testing.T) {
	runCases(t, []readCase{
		{"exact", "id,Latitude (°),LON\na,1,2", Options{}, "a 1,2"},
		{"loose", "id,stop_lat,stopLng\na,1,2", Options{}, "a 1,2\n" + `note …"stop_lat"…"stopLng"…--lat…`},
		{"hemispheres", "id,lat,N/S,lon (°W)\na,1,N,2", Options{}, "a 1,-2\nnote …--lat…\n" + `note …"N/S"…` + "\nnote …hemisphere W…"},
		{"unit", "id,latE7,lonE7\na,10000000,20000000", Options{}, "a 1,2\nnote …--lat…\nnote …E7…\nnote …E7…"},
		{"shape", "id,wkb_geometry\na,POINT(2 1)", Options{}, "a 1,2\n" + `note …"wkb_geometry"…`},
		{"numbered", "Nr,Breite,Länge\nb,1,2", Options{ID: "1", Lat: "2", Lon: "3"}, "b 1,2\n" + `note …"Breite"…"Länge"…`},
		{"a key", "name,kind,when,shop_no,lat,lon\na,x,9,1,1,2\na,x,8,2,3,4", Options{}, "a …\na …\nnote 3 x1 a: …(--id shop_no or --row-ids…"},
		{"no key", "name,kind,lat,lon\na,x,1,2\na,x,3,4", Options{}, "a …\na …\nnote 3 x1 a: …(--row-ids keeps…"},
	})
}

func TestLookalikeColumns(t *testing.T) {
	runRows(t, []readCase{
		{"acceleration", "id,x,y,lat_accel,long_accel\na,11.5,48.1,0.12,0.3", Options{}, "a 48.1,11.5 lat_accel=0.12 long_accel=0.3"},
		{"g", "id,Lat (G),Long (G),GPS Lat,GPS Long\na,0.1,0.2,48.1,11.5", Options{}, "a 48.1,11.5 …"},
		{"only acceleration", "id,LatAcc,LongAcc\na,0.1,0.2", Options{}, "error …--lat…"},
		{"exact wins", "id,x,y,lat,lon\na,3,4,1,2", Options{}, "a 1,2 x=3 y=4"},
		{"disagree", "id,x,y,home_lat,home_lon\na,0,0,0,0\nb,11.5,48.1,1,2", Options{}, `error …"y"…"home_lat"…--lat`},
		{"agree", "id,x,y,site_lat,site_lon\na,11.5,48.1,48.10001,11.5", Options{}, "a 48.1,11.5 site_lat=48.10001 site_lon=11.5"},
		{"projected beside degrees", "id,x,y,site_lat,site_lon\na,691000,5334000,48.1,11.5", Options{}, "a 48.1,11.5 x=691000 y=5334000"},
		{"text", "id,long_name,stop_lat,stop_lon\na,High St,1,2", Options{}, `a 1,2 long_name="High St"`},
		{"metres", "id,x (m),y (m)\na,1,2", Options{}, "error …--crs…--unit degrees"},
		{"x is the latitude", "id,x,y\na,48,11\nb,35,139", Options{}, "error …139…--lat and --lon"},
	})
}

func TestUnits(t *testing.T) {
	const munich = "a 48.5,11.25"
	runRows(t, []readCase{
		{"radians", "id,lat (rad),lon_radians\na,0.5,-1", Options{}, "a 28.6478898,-57.2957795"},
		{"not radians after all", "id,lat (rad),lon (rad)\na,0.5,1\nb,48,11", Options{}, "error …radians…--unit"},
		{"a row of units", "id,lat,lon\n,rad,rad\na,0.5,1", Options{}, `error "rad"…--unit`},
		{"overruled", "id,lat (rad),lon (rad)\na,48.5,11.25", Options{Unit: "degrees"}, munich},
		{"E7 by name", "id,latitudeE7,longitudeE7\na,485000000,112500000", Options{}, munich},
		{"not E7 after all", "id,latitudeE7,longitudeE7\na,48.5,11.25", Options{}, "error …--unit"},
		{"E7 unnamed", "id,lat,lon\nz,0,0\na,485000000,112500000", Options{}, "error …--unit e7, which makes this latitude 48.5000, longitude 11.2500;…with --crs"},
		{"E6", "id,lat,lon\na,\"48,500,000\",11250000", Options{Unit: "e6"}, munich},
		{"semicircles", "id,position_lat (semicircles),position_long (semicircles)\na,536870912,-1073741824", Options{}, "a 45,-90"},
		{"NMEA unnamed", "id,lat,lon\na,4830.0000N,01115.0000E", Options{}, "error …minutes give --unit nmea, which makes this latitude 48.5000, longitude 11.2500;…with --crs"},
		{"NMEA near 0,0", "id,lat,ns,lon,ew\na,0030.0000,N,00015.0000,E", Options{}, "error …--unit nmea…"},
		{"NMEA near the equator", "id,lat,lon\na,0130.25N,00115.0E", Options{}, "error …--unit nmea…"},
		{"NMEA", "id,lat,ns,lon,ew\na,4830.0000,N,01115.0000,E\nb,0030.0,S,00007.5,W\nc,4860,N,1,E", Options{Unit: "nmea"}, munich + "\nb -0.5,-0.125\nbad 4: …"},
		{"seconds too", "id,lat,lon\na,483000N,0111500E", Options{}, "error …--unit dms, which makes this latitude 48.5000, longitude 11.2500;…with --crs"},
		{"minutes apart", "id,lat_deg,lat_min,lon_deg,lon_min\na,48,30,11,15", Options{Lat: "2", Lon: "4"}, `error …minutes in "lat_min"…`},
		{"one wild row", "id,lat,lon\na,48.5,11.25\nb,9999,9999", Options{}, munich + "\nbad 3: …not degrees…"},
		{"unknown", "id,lat,lon", Options{Unit: "gon"}, "error --unit…"},
	})
}

func TestNoHeader(t *testing.T) {
	numbered := Options{ID: "1", Lat: "2", Lon: "3"}
	const asks = "error line 1: …--columns id,lat,lon"
	runRows(t, []readCase{
		{"numbers", "a,48.1,11.5\nb,1,2", numbered, asks},
		{"angles", "a;N48 06;E11 30\nb;1;2", numbered, asks},
		{"words", "a,South 48.1,West 11.5\nb,1,2", numbered, asks},
		{"no fix yet", "a,,\nb,1,2", numbered, asks},
		{"shapes", "a,POINT (1 2)\nb,POINT (3 4)", Options{ID: "1", Geometry: "2"}, asks},
		{"pairs", "a;(1, 2)\nb;(3, 4)", Options{RowIDs: true, Lat: "2", Lon: "2"}, asks},
		{"a header", "Nr,Breite,Länge\nb,1,2", numbered, "b 1,2"},
	})
}

func TestPadding(t *testing.T) {
	nuls := strings.Repeat("\x00", 500)
	runCases(t, []readCase{
		{"CSV", "id\x00,lat,lon,v\n7\x00\x00,1\x00,2 \x00,\"12\x00\"\x00\n" + nuls, Options{}, "7 1,2 v=12"},
		{"JSON", at(`"id":"7\u0000"`) + "\n" + nuls, Options{}, "7 1,2"},
		{"GPX", "<gpx><wpt lat='1' lon='2'><name>7\x00\x00</name></wpt></gpx>" + nuls, Options{}, "7 1,2"},
	})
}

func TestBothInOneCell(t *testing.T) {
	o := Options{Lat: "at", Lon: "at"}
	var cases []readCase
	for _, cell := range []string{
		"48.5, -11.25", "48.5,-11.25", "(48.5, -11.25)", "[48.5,-11.25]", "48.5 -11.25", "48,5; -11,25", "48,5, -11,25", "48,5 -11,25", "48.5/-11.25",
		`48°30'00""N 11°15'00""W`, `48 deg 30' 0.00"" N, 11 deg 15' 0.00"" W`, "N48 30.000 W011 15.000", "11.25W 48.5N", "48 30 0 -11 15 0", "48.5° N, 11.25° W",
		"['48.5', '-11.25']", "48d30m0s, -11d 15m 0s", "48-30-00N 011-15.0W", "48:30:00:N 11:15:00:W", "48 deg. 30 min. N, 11 degrees 15 minutes 0 seconds W", "48.5, \u201311.25",
	} {
		cases = append(cases, readCase{cell, "id,at\na,\"" + cell + `"`, o, "a 48.5,-11.25"})
	}
	runRows(t, append(cases, []readCase{
		{"order by name", "id,LngLat\na,2 1", Options{Lat: "lnglat", Lon: "lnglat"}, "a 1,2"},
		{"order in doubt", "id,at\na,11 48\nb,139 35", o, "error …139…--pair lon,lat…"},
		{"order given", "id,at\nb,139 35", Options{Lat: "at", Lon: "at", Pair: "lon,lat"}, "b 35,139"},
		{"no pair", "id,at\na,1\nb,\"1,2,3\"\nc,", o, "bad 2: …\nbad 3: …\nbad 4: …empty"},
	}...))
}

func TestWKB(t *testing.T) {
	const xy = "00000000000027400000000000004840"
	var cases []readCase
	for cell, want := range map[string]string{
		"0101000000" + xy: "a 48,11.5", `\x0101000020e6100000` + xy: "a 48,11.5", "0x0101000000" + xy: "a 48,11.5",
		"000000000140270000000000004048000000000000":                  "a 48,11.5",
		"01010000A0E6100000" + xy + "0000000000001440":                "a 48,11.5,5",
		"01E9030000" + xy + "0000000000001440":                        "a 48,11.5,5",
		"0101000080" + xy + "000000000000F87F":                        "a 48,11.5",
		"010200000002000000" + xy + xy:                                `a {"type":"LineString","coordinates":[[11.5,48],[11.5,48]]}`,
		"0101000000000000000000F87F000000000000F87F":                  `a {"type":"Feature","geometry":null…`,
		"0101000020110F0000" + xy:                                     "bad 2: …--crs EPSG:3857…",
		"0101000000" + xy[:20]:                                        "bad 2: …not whole hex WKB…",
		"000000000101000000" + xy:                                     "bad 2: …left over…",
		"0102000000FFFFFF7F":                                          "bad 2: …not whole hex WKB…",
		strings.Repeat("010700000001000000", 200) + "0101000000" + xy: "bad 2: …nested…",
	} {
		cases = append(cases, readCase{cell[:min(60, len(cell))], "id,geom\na," + cell, Options{}, want})
	}
	runRows(t, cases)
}

func TestUnknownHeights(t *testing.T) {
	const note, line = "\nnote …without heights…", `{"type":"LineString","coordinates":[[2,1],[4,3]]}`
	shape := func(kind, coordinates string) string {
		return `{"id":"a","type":"` + kind + `","coordinates":` + coordinates + "}"
	}
	runCases(t, []readCase{
		{"CSV", "id,lat,lon,z\na,1,2,NA\nb,1,2,nan\nc,1,2,NULL\nd,1,2,#N/A\ne,1,2,high", Options{}, "a 1,2\nb 1,2\nc 1,2\nd 1,2\nbad 6: …" + note},
		{"WKT", "id,wkt\na,\"LINESTRING Z (2 1 NaN, 4 3 5)\"", Options{}, "a " + line + note},
		{"WKT with only some", "id,wkt\na,\"LINESTRING (2 1, 4 3 5)\"", Options{}, "a " + line + note},
		{"bare NaN", shape("LineString", "[[2,1,NaN],[4,3,nan]]"), Options{}, "a " + line + "\nnote …bare NaN…" + note},
		{"null", shape("Point", "[2,1,null]"), Options{}, "a 1,2" + note},
		{"text", shape("Point", `[2,1,"NaN"]`), Options{}, "a 1,2" + note},
		{"only the first", shape("LineString", "[[2,1,5],[4,3]]"), Options{}, "a " + line + note},
		{"only the last", shape("LineString", "[[2,1],[4,3,5]]"), Options{}, "a " + line + note},
		{"one line of two", shape("MultiLineString", "[[[2,1],[4,3,5]],[[2,1,6],[4,3,7]]]"), Options{}, "a …[[[2,1],[4,3]],[[2,1,6],[4,3,7]]]}" + note},
		{"waypoint", "<gpx><wpt lat='1' lon='2'><ele>NaN</ele><name>a</name></wpt></gpx>", Options{}, "a 1,2" + note},
		{"KML", "<kml><Placemark><name>a</name><LineString><coordinates>2,1,nan 4,3,5</coordinates></LineString></Placemark></kml>", Options{}, "a " + line + note},
	})
}

func TestBareNaNWhereverAReadEnds(t *testing.T) {
	const file, want = `["NaN","\"NaN\\",NaN,null,"open` + "\nnan]", `["NaN","\"NaN\\",null,null,"open` + "\nnull]"
	got, err := io.ReadAll(transform.NewReader(iotest.OneByteReader(strings.NewReader(file)), &nanToNull{found: func() {}}))
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEmptyCoordinatesAreAlike(t *testing.T) {
	for _, kind := range []string{"Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon"} {
		shape := `{"type":"` + kind + `","coordinates":[]}`
		runCases(t, []readCase{{kind, shape, Options{RowIDs: true}, "1 " + shape + "\nnote …empty geometry…"}})
	}
}

func TestPlainJSON(t *testing.T) {
	runRows(t, []readCase{
		{"lines", `{"id":"a","lat":1,"lon":2,"type":"van"}` + "\n" + `{"lng":"4","name":"b","Latitude":"3","z":9}`, Options{}, `a 1,2 type="van"` + "\nb 3,4,9"},
		{"an array", `[{"id":1,"lat":1,"lon":2},{"id":2,"lat":null,"lon":null}]`, Options{}, "1 1,2\nbad 1: feature 2: latitude is empty"},
		{"nested", `{"id":"a","gps":{"lat":1,"lon":2}}`, Options{}, `a 1,2 gps={"lat":1,"lon":2}`},
		{"a shape", `{"id":"a","geometry":{"type":"Point","coordinates":[2,1]}}` + "\n" + `{"id":"b","wkt":"POINT(4 3)"}`, Options{}, "a 1,2\nb 3,4"},
		{"chosen", `{"id":"a","pos":[2,1]}`, Options{Lat: "pos", Lon: "pos", Pair: "lon,lat"}, "a 1,2"},
		{"MongoDB", `{"id":"a","location":{"type":"Point","coordinates":[2,1]}}`, Options{}, "a 1,2"},
		{"exiftool", `[{"SourceFile":"a.jpg","GPSLatitudeRef":"South","GPSLatitude":"33 deg 54' 0.00\" S","GPSLongitudeRef":"West","GPSLongitude":70.6}]`,
			Options{ID: "SourceFile"}, "a.jpg -33.9,-70.6"},
		{"Takeout", `{"locations":[{"latitudeE7":485000000,"longitudeE7":112500000,"accuracy":9}]}`, Options{RowIDs: true}, "1 48.5,11.25 accuracy=9"},
		{"a list further down", `{"ttl":5,"data":{"stations":[{"id":"a","lat":1,"lon":2}]}}`, Options{}, "a 1,2"},
		{"features of a place", `{"id":"a","lat":1,"lon":2,"features":["wifi"]}`, Options{Format: GeoJSONLines}, `a 1,2 features=["wifi"]`},
		{"in doubt after a fix", `[{"id":1,"x":0,"y":0,"gps_lat":0,"gps_lon":0},{"id":2,"x":1,"y":2,"gps_lat":3,"gps_lon":4}]`, Options{}, "error …--lat"},
		{"a list beside a position", `{"id":"a","lat":1,"lon":2,"stops":[{"lat":3,"lon":4}]}`, Options{}, "a 1,2 stops=…"},
		{"in doubt", strings.Repeat(`{"id":"a","x":1,"y":2,"home_lat":3,"home_lon":4}`+"\n", 2), Options{}, "error line 1: …--lat"},
	})
}
