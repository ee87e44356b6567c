package filter

import (
	"bytes"
	"testing"

	"latlng/internal/spatial/geo"
)

func TestConditionsOnAZone(t *testing.T) {
	zone := Zone{ID: "school", Properties: `{"limit":30,"quoted":"30","empty":null,"by":{"truck":20}}`}
	fields := pack("speed", "40", "zone", `{"id":"mine","level":2,"properties":{"limit":90}}`)
	for where, want := range map[string]struct{ inZone, elsewhere bool }{
		"speed > zone.properties.limit":          {true, false},
		"speed <= zone.properties['limit']":      {false, true},
		"speed > zone.properties.by.truck":       {true, false},
		"zone.id == 'school'":                    {true, false},
		"zone?.id.match('sch*')":                 {true, false},
		"zone.id == 'mine'":                      {false, true},
		"this.zone.id == 'mine'":                 {true, true},
		"zone.level == 2 && zone":                {true, true},
		"speed > zone.properties.absent":         {false, false},
		"speed > zone.properties.empty":          {false, false},
		"speed != zone.properties.absent":        {false, true},
		"!(speed < zone.properties.by.bus)":      {false, false},
		"speed > (zone.properties.absent ?? 35)": {true, true},
		"speed > (zone.properties.limit ?? 50)":  {true, false},
		"zone.properties?.absent === undefined":  {true, true},
		"speed,>,zone.properties.limit":          {true, false},
		"speed,>,zone.properties.quoted":         {true, false},
		"speed > zone.properties.quoted":         {true, false},
		"speed > zone.properties.quoted + 5":     {true, false},
		"zone.properties.quoted + 'x' == '30x'":  {true, false},
		"speed > zone.properties.absent ?? 50":   {false, false},
		"zone.properties.absent < speed ?? 50":   {false, false},
		"speed > (zone.properties.no * 2 ?? 35)": {true, false},
		"speed,!=,zone.properties.absent":        {false, true},
		"speed,!=,zone.properties.empty":         {false, true},
		"speed,0,zone.properties.limit":          {false, true},
		"zone.properties.limit,0,50":             {true, false},
		"zone.properties.absent,-inf,+inf":       {false, true},
		"zone.id,==,school":                      {true, false},
		"zone.level,==,2":                        {true, true},
	} {
		var c Condition
		if words := bytes.Split([]byte(where), []byte(",")); len(words) == 1 {
			var err error
			if c, err = Expression(where); err != nil {
				t.Fatal(where, err)
			}
		} else if c, _ = Comparison(words[0], words[1], words[2]); c == nil {
			c = Range(words[0], words[1], words[2])
		}
		inZone, _ := c(nil, geo.Geometry{}, fields, zone)
		elsewhere, _ := c(nil, geo.Geometry{}, fields, Zone{})
		if inZone != want.inZone || elsewhere != want.elsewhere {
			t.Errorf("%s: %v in a zone and %v elsewhere, want %+v", where, inZone, elsewhere, want)
		}
	}
}
