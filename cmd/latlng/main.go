// Command latlng is the operator's command line.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"latlng/internal/version"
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
		Example:       "  latlng demo\n  latlng import fleet positions.csv\n  latlng queue status",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("latlng {{.Version}}\n")
	root.AddCommand(
		newDemoCommand(),
		newHookCommand(),
		newListenCommand(),
		newPullCommand(),
		newQueueCommand(),
		newBenchCommand(),
		newAOFCommand(),
		newBackupCommand(),
		newRestoreCommand(),
		newImportCommand(),
		newExportCommand(),
		newTrackCommand(),
		newMigrateCommand(),
	)
	explainMisuse(root)
	return root
}
