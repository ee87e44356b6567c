package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"latlng/internal/storage/cluster"
	"latlng/internal/storage/logfile"
	"latlng/internal/storage/vfs"
)

func newRestoreCommand() *cobra.Command {
	var dir string
	target := cluster.Config{Timeout: connectTimeout}
	cmd := &cobra.Command{
		Use:   "restore BACKUP",
		Short: "Install a backup in an empty data directory or a new cluster",
		Long: "Check a backup, and install it in a data directory that holds no database or,\n" +
			"with --nats-url, in a cluster on which no node has yet been started.\n" +
			"A server started there has the backup's objects and hooks, and delivers its pending jobs.",
		Example: "  latlng restore monday.backup --dir /var/lib/latlng",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if target.URL != "" {
				return restoreToCluster(cmd.Context(), cmd.OutOrStdout(), args[0], target)
			}
			if cmd.Flags().NFlag() > 0 && !cmd.Flags().Changed("dir") {
				return errors.New("the cluster's flags need --nats-url")
			}
			return restore(cmd.OutOrStdout(), args[0], dir)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&dir, "dir", defaultDir, "the data directory; it is made if need be")
	flags.StringVar(&target.URL, "nats-url", "", "the NATS servers of the cluster, with commas between")
	flags.StringVar(&target.Name, "cluster-name", "latlng", "the cluster's `name`")
	flags.IntVar(&target.Replicas, "nats-replicas", 3, "the copies that JetStream keeps")
	flags.StringVar(&target.CredentialsFile, "nats-credentials-file", "", "a NATS .creds `file`")
	flags.StringVar(&target.CAFile, "nats-ca-file", "", "trust the authorities in this PEM `file` for NATS")
	flags.StringVar(&target.CertFile, "nats-cert-file", "", "show NATS the client certificate in this PEM `file`")
	flags.StringVar(&target.KeyFile, "nats-key-file", "", "the PEM `file` with the key of --nats-cert-file")
	cmd.MarkFlagsMutuallyExclusive("dir", "nats-url")
	cmd.MarkFlagsRequiredTogether("nats-cert-file", "nats-key-file")
	return cmd
}

func restoreToCluster(ctx context.Context, out io.Writer, backup string, target cluster.Config) error {
	s, err := logfile.ReadBackup(vfs.OS{}, backup, recordVisit(skipRecord).batchesOf(backup))
	if err != nil {
		return err
	}
	f, err := os.Open(backup)
	if err != nil {
		return err
	}
	defer f.Close()
	c, err := cluster.Connect(target)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Restore(ctx, f, s.Last); err != nil {
		return err
	}
	fmt.Fprintf(out, "Restored %s to cluster %s, up to sequence %d\n", backup, target.Name, s.Last)
	return nil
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
