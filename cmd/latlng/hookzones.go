package main

import (
	"strings"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"latlng/internal/cli/geofile"
	"latlng/internal/cli/terminal"
	"latlng/internal/lang/args"
	"latlng/internal/lang/query"
)

// noteIdleZones points out what the server accepts, but would leave a new hook without events.
func (o *hookOptions) noteIdleZones(cmd *cobra.Command, conn redis.Conn) {
	where := cmd.Flag("where").Value.String()
	switch {
	case o.zonesFrom != "":
		noteBarePoints(cmd, &collectionScan{conn: conn, key: o.zonesFrom})
	case !o.zones && strings.Contains(where, "zone.properties"):
		cmd.PrintErrln("note: without --zones or --zones-from there are no zones, and --where reads a field named zone")
	}
}

// noteBarePoints looks for points that --buffer does not grow. It reads one page, since there may be millions.
func noteBarePoints(cmd *cobra.Command, zones *collectionScan) {
	buffer := query.Buffer{Property: cmd.Flag("buffer").Value.String()}
	advice := "--buffer makes it a circle"
	if meters, isNumber := args.ParseFloat([]byte(buffer.Property)); isNumber {
		buffer = query.Buffer{Meters: meters}
	} else if buffer.Property != "" {
		advice = "its property " + buffer.Property + " must be a number of metres"
	}
	for zone, err := range zones.objects {
		if err != nil {
			cmd.PrintErrln(terminal.Text("note: " + err.Error()))
			return
		}
		if isPoint(zone) && metersOf(zone, buffer) == 0 {
			cmd.PrintErrf("note: the zone %q is a point, which has no area to enter; %s\n", zone.ID, terminal.Text(advice))
			return
		}
		if zones.count+1 == exportPageSize {
			return
		}
	}
}

func isPoint(o *geofile.Object) bool {
	if o.IsText || o.Geometry.Empty() {
		return false
	}
	box := o.Geometry.Bounds()
	return box.Min == box.Max
}

// metersOf returns how far a fence grows an object, whose fields go over its own properties.
func metersOf(o *geofile.Object, buffer query.Buffer) float64 {
	for _, f := range o.Fields {
		if f.Name == buffer.Property {
			return buffer.Of("{" + string(gjson.AppendJSONString(nil, f.Name)) + ":" + f.JSON + "}")
		}
	}
	return buffer.Of(gjson.Get(o.Geometry.Members(), "properties").Raw)
}
