package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"latlng/internal/cli/demo"
)

func newDemoCommand() *cobra.Command {
	var o demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a simulated fleet cross geofences, with nothing to set up",
		Long: "Run a server in a temporary directory, a fleet that drives among zones, and a receiver that\n" +
			"sometimes fails. It prints the console's address and each delivery. Ctrl-C removes everything.",
		Example: "  latlng demo\n  latlng demo --admin-port 8080",
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			signal.Ignore(syscall.SIGPIPE) // or "latlng demo | head" would leave its directory behind
			o.Out, o.Log = cmd.OutOrStdout(), cmd.ErrOrStderr()
			return demo.Run(ctx, o)
		},
	}
	cmd.Flags().IntVar(&o.Port, "port", 9851, "the RESP port, on loopback; if it is taken, any other")
	cmd.Flags().IntVar(&o.AdminPort, "admin-port", 9852, "the console's port, likewise")
	return cmd
}
