// Command latlng is the operator's command line.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// defaultDir is the server's default for its dir setting.
const defaultDir = "./data"

func main() {
	if err := newRootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "latlng:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "latlng",
		Short:         "Operate a latlng database",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newAOFCommand(),
		newRestoreCommand(),
		newImportCommand(),
		newExportCommand(),
	)
	return root
}
