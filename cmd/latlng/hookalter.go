package main

import (
	"errors"
	"fmt"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"

	"latlng/internal/cli/terminal"
)

func newHookAlterCommand(server *connection) *cobra.Command {
	var delivery deliveryOptions
	var unset, unsetHeaders []string
	cmd := &cobra.Command{
		Use:   "alter NAME",
		Short: "Change where or how a hook delivers, and nothing else",
		Long: "Change what the flags name, in a hook or a subscription. Its fence, zones, visits and other options\n" +
			"stay, and its waiting jobs follow the change.",
		Example: "  latlng hook alter yard --url https://new.example.com/geo\n" +
			"  latlng hook alter yard --hold 24h --batch 100\n" +
			"  latlng hook alter yard --unset rate --unset-header X-Team",
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			words, err := delivery.words(cmd)
			if err != nil {
				return err
			}
			if url := cmd.Flag("url"); url.Changed {
				words = words.Add("URL", url.Value.String())
			}
			for _, option := range unset {
				words = words.Add("UNSET", option)
			}
			for _, name := range unsetHeaders {
				words = words.Add("UNSET", "HEADER", name)
			}
			if len(words) == 0 {
				return errors.New("say what to change, such as --url or --hold")
			}
			return connected(cmd, server, func(conn redis.Conn) error {
				changed, err := redis.Bool(conn.Do("ALTERHOOK", redis.Args{args[0]}.Add(words...)...))
				if err != nil {
					return err
				}
				_, err = fmt.Fprintln(cmd.OutOrStdout(), terminal.Text(args[0]+": "+savedOrUnchanged(changed)))
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.String("url", "", "post events to this `URL`, or to the first of a list that takes them")
	delivery.addFlags(cmd, "sign with this `whsec_...`; the secret that it replaces also signs for 24 hours")
	flags.StringSliceVar(&unset, "unset", nil, "return this `list` of options to their defaults, such as rate,batch")
	flags.StringArrayVar(&unsetHeaders, "unset-header", nil, "stop sending the header of this `name`; repeatable")
	return cmd
}

func savedOrUnchanged(changed bool) string {
	if changed {
		return "saved"
	}
	return "unchanged"
}
