package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"latlng/internal/cli/terminal"
	"latlng/webhook"
)

func newHookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "hook",
		Short:   "Create hooks from GeoJSON files; alter, list and delete them",
		Example: "  latlng hook create yard yard.geojson --key fleet --url https://example.com/geo\n  latlng hook list",
		Args:    cobra.NoArgs, RunE: showHelp,
	}
	server := addConnectionFlags(cmd)
	cmd.AddCommand(newHookCreateCommand(server), newHookAlterCommand(server), newHookListCommand(server), newHookDeleteCommand(server), &cobra.Command{
		Use:     "secret",
		Short:   "Print a new secret for signing webhooks",
		Example: "  export " + envSecret + "=$(latlng hook secret)",
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), webhook.NewSecret()) },
	})
	return cmd
}

// connected runs a command's work on a connection to the server.
func connected(cmd *cobra.Command, server *connection, work func(redis.Conn) error) error {
	conn, err := server.dial(cmd.Context())
	if err != nil {
		return err
	}
	defer conn.Close()
	return printable(work(conn))
}

func newHookListCommand(server *connection) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list [PATTERN]",
		Short:   "List the hooks whose names match a glob",
		Example: "  latlng hook list\n  latlng hook list 'stores:*' --json",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			pattern := append(args, "*")[0]
			return connected(cmd, server, func(conn redis.Conn) error { return listHooks(cmd.OutOrStdout(), conn, pattern, asJSON) })
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print them as JSON, with their whole areas")
	return cmd
}

func listHooks(out io.Writer, conn redis.Conn, pattern string, asJSON bool) error {
	if _, err := conn.Do("OUTPUT", "json"); err != nil {
		return err
	}
	reply, err := redis.String(conn.Do("HOOKS", pattern))
	if err != nil {
		return err
	}
	hooks := gjson.Get(reply, "hooks")
	if !hooks.Exists() {
		return errors.New(gjson.Get(reply, "err").Str)
	}
	if asJSON {
		_, err := fmt.Fprintf(out, "{\"hooks\":%s}\n", terminal.Line([]byte(hooks.Raw)))
		return err
	}
	table := terminal.NewTable(out, "NAME", "KEY", "ENDPOINT", "FENCE")
	for _, h := range hooks.Array() {
		table.Row(h.Get("name").Str, h.Get("key").Str, joinWords(h.Get("endpoints"), ","), joinWords(h.Get("command"), " "))
	}
	return table.Flush()
}

// joinWords puts the type of a GeoJSON word in its place.
func joinWords(array gjson.Result, separator string) string {
	var words []string
	for _, word := range array.Array() {
		text := word.Str
		if features := gjson.Get(text, "features.#"); strings.HasPrefix(text, "{") && features.Exists() {
			text = "(" + counted(int(features.Int()), "feature") + ")"
		} else if strings.HasPrefix(text, "{") {
			text = "(" + gjson.Get(text, "type").Str + ")"
		}
		words = append(words, text)
	}
	return strings.Join(words, separator)
}

func newHookDeleteCommand(server *connection) *cobra.Command {
	var glob bool
	cmd := &cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a hook; its queued jobs are still delivered",
		Example: "  latlng hook delete yard\n  latlng hook delete --glob 'stores:*'",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			verb := "DELHOOK"
			if glob {
				verb = "PDELHOOK"
			}
			return connected(cmd, server, func(conn redis.Conn) error {
				n, err := redis.Int(conn.Do(verb, args[0]))
				if err != nil {
					return err
				}
				if n == 0 {
					return fmt.Errorf("there is no hook %q", args[0])
				}
				_, err = fmt.Fprintln(cmd.OutOrStdout(), "Deleted", counted(n, "hook"))
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&glob, "glob", false, "take NAME as a pattern, and delete every hook that matches")
	return cmd
}
