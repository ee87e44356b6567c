package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"latlng/internal/cli/migrate"
	"latlng/internal/cli/terminal"
)

const (
	envSourceUser     = "LATLNGCLI_SOURCE_USER"
	envSourcePassword = "LATLNGCLI_SOURCE_PASSWORD"
)

// migration is one run of latlng migrate.
type migration struct{ source, destination *connection }

func newMigrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "migrate",
		Short:   "Copy a running Tile38, or Redis's GEO sets",
		Example: "  latlng migrate tile38 old.example.com:9851\n  latlng migrate redis 127.0.0.1:6379 drivers shops",
		Args:    cobra.NoArgs,
		RunE:    showHelp,
	}
	m := migration{source: &connection{flagPrefix: "source-"}, destination: addConnectionFlags(cmd)}
	cmd.PersistentFlags().StringVar(&m.source.password, "source-password", "", "sign in to the source with this `secret` (default $"+envSourcePassword+", which other users cannot see)")
	m.source.addTLSFlags(cmd, "connect to the source")
	cmd.AddCommand(m.tile38Command(), m.redisCommand())
	return cmd
}

func (m migration) tile38Command() *cobra.Command {
	var options migrate.Options
	cmd := &cobra.Command{
		Use:   "tile38 HOST:PORT",
		Short: "Copy a running Tile38, and follow it until you cut over",
		Long: `Copy a running Tile38 into an empty latlng, and follow it until you cut over.

To cut over, pause Tile38's writers and press Ctrl-C. The two servers are then compared, and
the hooks and channels are defined. When the command ends, start the writers against latlng.
Whatever could not be carried over is named, and the exit status is then 1.
A second Ctrl-C abandons the copy. Tile38 is only read.`,
		Example: `  latlng migrate tile38 old.example.com:9851
  latlng migrate tile38 127.0.0.1:9851 --addr 127.0.0.1:9861 --once`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			// Unlike interruptible, this leaves out SIGHUP: a lost terminal is no decision to cut over.
			cutOver, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(cutOver, stop)
			return m.run(cmd, args[0], func(source, destination migrate.Server, status *statusLine) (migrate.Result, error) {
				defer context.AfterFunc(cutOver, func() { status.Note("cutting over; a second Ctrl-C abandons the copy") })()
				return migrate.Tile38(cutOver, source, destination, options, status)
			})
		},
	}
	cmd.Flags().BoolVar(&options.Once, "once", false, "cut over as soon as the copy has caught up, for a Tile38 whose writers are paused")
	cmd.Flags().BoolVar(&options.CompareAll, "compare-all", false, "compare every object of a large server, even plain points; the writers' pause is longer")
	return cmd
}

func (m migration) redisCommand() *cobra.Command {
	var database uint16
	cmd := &cobra.Command{
		Use:   "redis HOST:PORT KEY...",
		Short: "Copy GEO sets from a running Redis",
		Long: `Copy GEO sets from a running Redis, each into a new collection of the same name.

It copies once and does not follow, so pause the sets' writers first.
Whatever could not be carried over is named, and the exit status is then 1. Redis is only read.`,
		Example: `  latlng migrate redis 127.0.0.1:6379 drivers shops
  latlng migrate redis cache.example.com:6380 drivers --source-db 2 --source-user reader --source-tls`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			m.source.user = cmp.Or(m.source.user, os.Getenv(envSourceUser))
			return m.run(cmd, args[0], func(source, destination migrate.Server, status *statusLine) (migrate.Result, error) {
				return migrate.Redis(source, int(database), args[1:], destination, status)
			})
		},
	}
	cmd.Flags().StringVar(&m.source.user, "source-user", "", "sign in to Redis as this `name` (default $"+envSourceUser+")")
	cmd.Flags().Uint16Var(&database, "source-db", 0, "the `number` of Redis's database")
	return cmd
}

func (m migration) run(cmd *cobra.Command, addr string, work func(source, destination migrate.Server, status *statusLine) (migrate.Result, error)) error {
	source, destination, err := m.servers(cmd.Context(), addr)
	if err != nil {
		return printable(err)
	}
	status := newStatusLine(cmd.ErrOrStderr())
	result, err := work(source, destination, status)
	status.finish()
	if err != nil {
		return printable(fmt.Errorf("%w%s", err, sourceHint(err, source)))
	}
	for _, problem := range result.Problems {
		fmt.Fprintln(cmd.ErrOrStderr(), "not carried over:", terminal.Text(problem))
	}
	summary := fmt.Sprintf("copied %s in %s", counted(result.Objects, "object"), counted(result.Collections, "collection"))
	if result.Hooks+result.Channels > 0 {
		summary += fmt.Sprintf(", and defined %s and %s", counted(result.Hooks, "hook"), counted(result.Channels, "channel"))
	}
	fmt.Fprintln(cmd.OutOrStdout(), summary)
	if len(result.Problems) > 0 {
		return fmt.Errorf("could not carry over %s", counted(len(result.Problems), "item"))
	}
	return nil
}

// servers reads the flags, and checks that the destination is a latlng.
func (m migration) servers(ctx context.Context, addr string) (source, destination migrate.Server, err error) {
	source = migrate.Server{Addr: addr, User: m.source.user, Password: cmp.Or(m.source.password, os.Getenv(envSourcePassword))}
	destination.Addr = m.destination.address()
	destination.User, destination.Password = m.destination.credentials()
	switch _, _, malformed := net.SplitHostPort(addr); {
	case malformed != nil || strings.ContainsAny(addr, "@/"): // not quoted, since a URL may hold a password
		err = errors.New("give the source as HOST:PORT, and any password in " + envSourcePassword)
	case source.Addr == destination.Addr:
		err = fmt.Errorf("%s is both the source and the destination: give latlng's address with --addr", addr)
	case source.User != "" && source.Password == "":
		err = fmt.Errorf("user %q needs a password: set %s or give --source-password", source.User, envSourcePassword)
	}
	if err != nil {
		return source, destination, err
	}
	if source.TLS, err = m.source.tlsConfig(); err != nil {
		return source, destination, err
	}
	conn, err := m.destination.dial(ctx)
	if err != nil {
		return source, destination, err
	}
	conn.Close()
	destination.TLS, err = m.destination.tlsConfig()
	return source, destination, err
}

// sourceHint names the flag that may cure a failure to begin reading the source.
func sourceHint(err error, source migrate.Server) string {
	_, atStart := errors.AsType[*migrate.SourceError](err)
	refusal, refused := errors.AsType[migrate.Refusal](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, unreachable := errors.AsType[*migrate.ConnectionError](err)
	switch {
	case !atStart:
		return ""
	case source.Password == "" && strings.Contains(strings.ToLower(string(refusal)), "auth"):
		return " (set " + envSourcePassword + " or give --source-password)"
	case untrusted:
		return " (name the authority with --source-tls-ca)"
	case unreachable && !refused:
		return " (check the source's address, and whether it needs --source-tls)"
	}
	return ""
}
