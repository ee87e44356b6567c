package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"latlng/internal/logfile"
	"latlng/internal/vfs"
)

func newRestoreCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "restore BACKUP",
		Short: "Install a backup in an empty data directory",
		Long: "Check a backup, and install it in a data directory that holds no database.\n" +
			"A server started there has the backup's objects and hooks, and delivers its pending jobs.",
		Example: "  latlng restore monday.backup --dir /var/lib/latlng",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return restore(cmd.OutOrStdout(), args[0], dir) },
	}
	cmd.Flags().StringVar(&dir, "dir", defaultDir, "the data directory; it is made if need be")
	return cmd
}

func restore(out io.Writer, backup, dir string) error {
	if _, err := logfile.ReadBackup(vfs.OS{}, backup, recordVisit(skipRecord).batchesOf(backup)); err != nil {
		return err
	}
	s, err := logfile.Dir{FS: vfs.OS{}, Path: dir}.Restore(backup)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Restored %s to %s, up to sequence %d\n", backup, dir, s.Last)
	return nil
}
