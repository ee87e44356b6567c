package main

import (
	"cmp"
	"fmt"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"

	"latlng/internal/cli/fencefile"
	"latlng/internal/cli/geofile"
	"latlng/internal/cli/terminal"
)

// read makes fences of a file, which it reads as import does.
func (o *hookOptions) read(cmd *cobra.Command, name, path string) ([]fence, error) {
	options, named := o.file, o.zones || o.each
	if options.ID == "" {
		options.ID, options.IDFlag = o.nameFrom, "--name-from"
	}
	options.RowIDs = options.RowIDs || !named // one area needs no names
	in, err := openInput(cmd, path, &options)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	features, notes, err := geofile.ReadFeatures(in, options)
	for _, note := range notes {
		cmd.PrintErrln(terminal.Text(note.String()))
	}
	var fences []fence
	if err == nil {
		noteNoArea(cmd, features)
		fences, err = o.fences(name, features, cmp.Or(options.IDFlag, "--id"))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return fences, nil
}

func noteNoArea(cmd *cobra.Command, file fencefile.File) {
	if cmd.Flags().Changed("buffer") {
		return
	}
	points, lines := file.Flat()
	if points > 0 {
		cmd.PrintErrf("note: the file has %s, and a point has no area to enter; --buffer makes it a circle\n", counted(points, "point"))
	}
	if lines > 0 {
		cmd.PrintErrf("note: the file has %s, and a line has no area to enter; --buffer makes it a corridor\n", counted(lines, "line"))
	}
}

func (o *hookOptions) fences(name string, file fencefile.File, idFlag string) ([]fence, error) {
	if !o.zones && !o.each {
		area, err := file.Area()
		return []fence{{name, redis.Args{"OBJECT", area}}}, err
	}
	zones, err := file.Zones(idFlag)
	if o.zones {
		return []fence{{name, redis.Args{"ZONES", fencefile.Collection(zones)}}}, err
	}
	fences := make([]fence, len(zones))
	for i, zone := range zones {
		fences[i] = fence{name + ":" + zone.Name, redis.Args{"OBJECT", zone.Geometry.AppendJSON(nil)}}
	}
	return fences, err
}
