package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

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
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, filepath.Base(path)+".*"+logfile.TempSuffix) // with mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	size, err := download(ctx, server, temp)
	if err = errors.Join(err, temp.Close()); err != nil {
		return err
	}
	summary, err := logfile.ReadBackup(vfs.OS{}, temp.Name(), recordVisit(skipRecord).batchesOf(path))
	if err != nil {
		return fmt.Errorf("what arrived is not a whole backup: %w", err)
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	if err := (vfs.OS{}).SyncDir(dir); err != nil {
		return err
	}
	fmt.Fprintf(out, "Saved %s (%s), up to sequence %d\n", path, humanize.Bytes(uint64(size)), summary.Last)
	return nil
}

func download(ctx context.Context, server *adminPort, to *os.File) (size int64, err error) {
	body, err := server.open(ctx, adminclient.Request{Method: http.MethodGet, Path: []string{"admin", "backup"}})
	if err != nil {
		return 0, err
	}
	defer body.Close()
	if size, err = io.Copy(to, body); err != nil {
		return 0, err
	}
	return size, to.Sync()
}
