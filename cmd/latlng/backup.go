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
	"golang.org/x/term"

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
			"so only its owner can read it.\n\n" +
			"With - as FILE it goes to standard output. It is first checked in a temporary file, so that\n" +
			"nothing is written unless it is whole.",
		Example: "  latlng backup monday.backup\n  latlng restore monday.backup --dir /var/lib/latlng\n  latlng backup - | gzip > monday.backup.gz",
		Args:    cobra.ExactArgs(1),
	}
	server := addAdminFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruptible(cmd)
		defer stop()
		if args[0] == "-" {
			if err := backupToStream(ctx, cmd.OutOrStdout(), cmd.ErrOrStderr(), server); err != nil {
				return fmt.Errorf("back up to standard output: %w", err)
			}
			return nil
		}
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
	var summary logfile.Summary
	err := vfs.ReplaceFile(path, 0o600, func(temp *os.File) (err error) {
		summary, err = download(ctx, server, temp, path)
		return err
	})
	if err == nil {
		reportBackup(out, path, summary)
	}
	return err
}

func backupToStream(ctx context.Context, out, report io.Writer, server *adminPort) error {
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return errors.New("it is a terminal; redirect it, or name a file")
	}
	temp, err := os.CreateTemp("", "latlng-backup-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	summary, err := download(ctx, server, temp, "the backup")
	if err != nil {
		return err
	}
	// A closed pipe ends the process with no deferred call, and must not leave the hooks' secrets behind.
	_ = os.Remove(temp.Name()) // Windows refuses while the file is open, but has no such signal
	if _, err = io.Copy(out, io.NewSectionReader(temp, 0, summary.Size)); err == nil {
		reportBackup(report, "the backup", summary)
	}
	return err
}

func reportBackup(out io.Writer, name string, s logfile.Summary) {
	fmt.Fprintf(out, "Saved %s (%s), up to sequence %d\n", name, humanize.Bytes(uint64(s.Size)), s.Last)
}

// download fetches a backup into a file and checks it. Errors call it by name.
func download(ctx context.Context, server *adminPort, to *os.File, name string) (s logfile.Summary, err error) {
	body, err := server.open(ctx, adminclient.Request{Method: http.MethodGet, Path: []string{"admin", "backup"}})
	if err != nil {
		return s, err
	}
	defer body.Close()
	if _, err = io.Copy(to, body); err != nil {
		return s, err
	}
	if s, err = logfile.ReadBackup(vfs.OS{}, to.Name(), recordVisit(skipRecord).batchesOf(name)); err != nil {
		return s, fmt.Errorf("what arrived is not a whole backup: %w", err)
	}
	return s, nil
}
