package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"latlng/internal/cli/terminal"
)

func newPullCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pull STREAM GROUP",
		Short: "Print the events of a stream:// endpoint, and acknowledge them",
		Long: "Print each event of the endpoint stream://STREAM as a line of JSON, until Ctrl-C. An event that\n" +
			"is printed counts as delivered, so the group's other consumers do not get it.",
		Example: "  latlng pull jobs billing\n  latlng pull acme/jobs billing >> events.jsonl",
		Args:    cobra.ExactArgs(2), ValidArgsFunction: cobra.NoFileCompletions,
	}
	server := addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruptible(cmd)
		defer stop()
		return connected(cmd, server, func(conn redis.Conn) error { return pull(ctx, conn, cmd.OutOrStdout(), args[0], args[1]) })
	}
	return cmd
}

func pull(ctx context.Context, conn redis.Conn, out io.Writer, stream, group string) error {
	do := func(command string, args ...any) (gjson.Result, error) {
		text, err := redis.String(conn.Do(command, args...))
		if refusal := gjson.Get(text, "err"); refusal.Exists() {
			err = errors.New(refusal.Str)
		}
		return gjson.Parse(text), err
	}
	if _, err := do("OUTPUT", "json"); err != nil {
		return err
	}
	consumer := fmt.Sprint("latlng-pull-", os.Getpid())
	for ctx.Err() == nil {
		// Ctrl-C is noticed between short reads. One that was abandoned could leave its entries leased.
		reply, err := do("XREADGROUP", "GROUP", group, consumer, "COUNT", 100, "BLOCK", 200, "STREAMS", stream, ">")
		var ids []any
		for _, entry := range reply.Get("streams.@values.0").Array() {
			if _, err := fmt.Fprintln(out, terminal.Line([]byte(entry.Get("event").Raw))); err != nil {
				return err
			}
			ids = append(ids, entry.Get("id").Str)
		}
		if ids != nil {
			_, err = do("XACK", append([]any{stream, group}, ids...)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
