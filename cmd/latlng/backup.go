package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"latlng/internal/cli/adminclient"
	"latlng/internal/storage/logfile"
	"latlng/internal/storage/vfs"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a running server's data, hooks and undelivered jobs to a file",
		Long: "Save a running server as it is at one moment, while its writes go on. FILE appears, or is\n" +
			"replaced, only once the whole backup has been checked and synced. It holds the hooks' secrets,\n" +
			"so only its owner can read it.",
		Example: "  latlng backup monday.backup\n  latlng restore monday.backup --dir /var/lib/latlng",
		Args:    cobra.ExactArgs(1),
	}
	server := addAdminFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruptible(cmd)
		defer stop()
		if err := backup(ctx, cmd.OutOrStdout(), server, args[0]); err != nil {
			return fmt.Errorf("back up to %s: %w", args[0], err)
		}
		return nil
	}
	return cmd
}

func backup(ctx context.Context, out io.Writer, server *adminPort, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file") // the rename would replace even a device
	}
	var size int64
	var summary logfile.Summary
	err := vfs.ReplaceFile(path, 0o600, func(temp *os.File) (err error) {
		if size, err = download(ctx, server, temp); err != nil {
			return err
		}
		if summary, err = logfile.ReadBackup(vfs.OS{}, temp.Name(), recordVisit(skipRecord).batchesOf(path)); err != nil {
			return fmt.Errorf("what arrived is not a whole backup: %w", err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Saved %s (%s), up to sequence %d\n", path, humanize.Bytes(uint64(size)), summary.Last)
	return nil
}

func download(ctx context.Context, server *adminPort, to io.Writer) (size int64, err error) {
	body, err := server.open(ctx, adminclient.Request{Method: http.MethodGet, Path: []string{"admin", "backup"}})
	if err != nil {
		return 0, err
	}
	defer body.Close()
	return io.Copy(to, body)
}
