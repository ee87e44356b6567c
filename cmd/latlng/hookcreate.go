package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"

	"latlng/internal/cli/geofile"
	"latlng/internal/cli/terminal"
)

var (
	ownerFlags = passedFlags{{"account", "the `name` of the account that owns the hook", nil}}
	fenceFlags = passedFlags{
		{"commands", "report only this `list` of set, fset, del and drop", nil},
		{"match", "watch only the ids that match this `glob`", nil},
		{"where", "watch only the objects that pass this `expression`, such as 'speed > 50'", nil},
		{"buffer", "grow the area by these `metres`; a point becomes a circle. With zones it can name a property that gives them", nil},
		{"margin", "report an exit only beyond these `metres`, or as many as the field of this name says", nil},
	}
)

type hookOptions struct {
	key, url, detect, nameFrom string
	zonesFrom                  string
	file                       geofile.Options
	each, zones, within        bool
	meta                       []string
	ttl, dwell, silent         time.Duration
	delivery                   deliveryOptions
}

// A fence is a hook's name, and the words that give its area.
type fence struct {
	name string
	area redis.Args
}

func newHookCreateCommand(server *connection) *cobra.Command {
	var o hookOptions
	cmd := &cobra.Command{
		Use:   "create NAME (FILE | --zones-from KEY)",
		Short: "Create or replace hooks from a file of shapes",
		Long: "Create or replace a hook whose fence is all of FILE, or of standard input if that is -.\n" +
			"With --zones or --each, every Feature counts by itself, and is named as import names it.\n" +
			"FILE is anything that import reads. A fault in the file or in a flag creates nothing.",
		Example: "  latlng hook create yard yard.geojson --key fleet --url https://example.com/geo --hold 24h\n" +
			"  latlng hook create sites sites.geojson --zones --margin 30 --dwell 5m --key fleet --url https://example.com/geo\n" +
			"  latlng hook create customers --zones-from sites --buffer radius --key fleet --url https://example.com/geo\n" +
			"  latlng hook create stores stores.geojson --each --buffer 200 --key fleet --url https://example.com/geo",
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: completeKeyThenFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			fences, err := o.named(cmd, args)
			if err != nil {
				return printable(err)
			}
			words, err := o.words(cmd)
			if err != nil {
				return err
			}
			return connected(cmd, server, func(conn redis.Conn) error {
				err := setHooks(cmd.OutOrStdout(), conn, fences, words)
				if err == nil {
					o.noteIdleZones(cmd, conn)
				}
				return err
			})
		},
	}
	o.addFlags(cmd)
	return cmd
}

func (o *hookOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.key, "key", "", "watch this `collection` (required)")
	flags.StringVar(&o.url, "url", "", "post events to this `URL`, or to the first of a list that takes them (required)")
	flags.BoolVar(&o.zones, "zones", false, "make one hook with a zone for each Feature")
	flags.StringVar(&o.zonesFrom, "zones-from", "", "make one hook whose zones are the objects of this `collection`, in place of FILE")
	flags.BoolVar(&o.each, "each", false, "make a hook NAME:FEATURE for each Feature")
	flags.StringVar(&o.nameFrom, "name-from", "", "name each Feature by this `property`, as --id does")
	flags.BoolVar(&o.within, "within", false, "count a shape as inside only when all of it is")
	flags.StringVar(&o.detect, "detect", "", "report this `list` of enter, exit, inside, outside, cross, dwell, silent and back (default enter,exit, and those of --dwell and --silent)")
	flags.DurationVar(&o.dwell, "dwell", 0, "report a visit that lasts this long")
	flags.DurationVar(&o.silent, "silent", 0, "report a visitor that sends nothing for this long, and its return")
	fenceFlags.add(cmd)
	o.delivery.addFlags(cmd, "sign with this `whsec_...` (default $"+envSecret+")")
	flags.StringArrayVar(&o.meta, "meta", nil, "put this `name=value` in each event; repeatable")
	flags.DurationVar(&o.ttl, "ttl", 0, "delete the hook after this long")
	ownerFlags.add(cmd)
	addFileFlags(cmd, &o.file)
	cmd.MarkFlagsMutuallyExclusive("name-from", "id", "row-ids")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("key"), cmd.MarkFlagRequired("url")))
	cmd.MarkFlagsMutuallyExclusive("zones", "each", "zones-from")
}

// named returns the fences that the arguments ask for.
func (o *hookOptions) named(cmd *cobra.Command, args []string) ([]fence, error) {
	switch borrowed := cmd.Flags().Changed("zones-from"); {
	case borrowed == (len(args) == 2):
		return nil, errors.New("give either a FILE or --zones-from")
	case borrowed:
		return []fence{{args[0], redis.Args{"ZONES", "FROM", o.zonesFrom}}}, nil
	}
	return o.read(cmd, args[0], args[1])
}

// words are those of SETHOOK between the name and the area.
func (o *hookOptions) words(cmd *cobra.Command) (redis.Args, error) {
	words, given := redis.Args{o.url}, cmd.Flags().Changed
	addIf := func(wanted bool, more ...any) {
		if wanted {
			words = words.Add(more...)
		}
	}
	o.delivery.secret = cmp.Or(o.delivery.secret, os.Getenv(envSecret))
	delivery, deliveryErr := o.delivery.words(cmd)
	meta, metaErr := pairs("meta", "=", o.meta)
	words = slices.Concat(words, delivery, meta, ownerFlags.words(cmd))
	addIf(given("ttl"), "EX", o.ttl.Seconds())

	verb, detect := "INTERSECTS", "enter,exit"
	if o.within {
		verb = "WITHIN"
	}
	if given("dwell") {
		detect += ",dwell"
	}
	if given("silent") {
		detect += ",silent,back"
	}
	words = words.Add(verb, o.key, "FENCE", "DETECT", cmp.Or(o.detect, detect))
	addIf(given("dwell"), "DWELL", o.dwell.Seconds())
	addIf(given("silent"), "SILENT", o.silent.Seconds())
	words = words.Add(fenceFlags.words(cmd)...)
	if o.nameFrom+o.file.ID != "" && !o.zones && !o.each {
		return nil, errors.New("--name-from and --id need --zones or --each")
	}
	return words, cmp.Or(deliveryErr, metaErr)
}

// setHooks uses a transaction, so that no hook is made unless the server can parse them all.
func setHooks(out io.Writer, conn redis.Conn, fences []fence, words redis.Args) error {
	if _, err := conn.Do("MULTI"); err != nil {
		return err
	}
	for _, f := range fences {
		if _, err := conn.Do("SETHOOK", slices.Concat(redis.Args{f.name}, words, f.area)...); err != nil {
			return fmt.Errorf("hook %s: %w", f.name, err)
		}
	}
	replies, err := redis.Values(conn.Do("EXEC"))
	if err != nil {
		return err
	}
	refused := 0
	for i, reply := range replies {
		changed, err := redis.Bool(reply, nil)
		outcome := savedOrUnchanged(changed)
		if err != nil {
			outcome, refused = err.Error(), refused+1
		}
		fmt.Fprintln(out, terminal.Text(fences[i].name+": "+outcome))
	}
	if refused > 0 {
		return fmt.Errorf("the server refused %s of %d", counted(refused, "hook"), len(fences))
	}
	return nil
}
