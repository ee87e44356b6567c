package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"latlng/internal/storage/logfile"
	"latlng/internal/storage/record"
	"latlng/internal/storage/vfs"
)

func newAOFCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "aof",
		Short:   "Check, read and repair the files of a stopped server",
		Example: "  latlng aof verify /var/lib/latlng",
		Args:    cobra.NoArgs, RunE: showHelp,
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "verify [DIR | BACKUP]",
		Short: "Check every checksum and record, changing nothing",
		Long: "Check every checksum and record of a data directory (default " + defaultDir + ") or a backup.\n" +
			"A torn tail is reported but is no failure: the next start cuts it off.",
		Example: "  latlng aof verify /var/lib/latlng\n  latlng aof verify monday.backup",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return verify(cmd.OutOrStdout(), pathIn(args)) },
	}, &cobra.Command{
		Use:   "dump [DIR | BACKUP]",
		Short: "Print every record as a line of JSON",
		Long: "Print every record of a data directory (default " + defaultDir + ") or a backup as a line of JSON.\n" +
			"Secrets are hidden. The records before any damage are printed, and then the error.",
		Example: "  latlng aof dump /var/lib/latlng | tail",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return dump(cmd.OutOrStdout(), pathIn(args)) },
	}, newRepairCommand())
	return cmd
}

func pathIn(args []string) string {
	if len(args) == 0 {
		return defaultDir
	}
	return args[0]
}

func verify(out io.Writer, path string) error {
	files, err := readRecords(path, skipRecord)
	if err != nil {
		return err
	}
	for _, s := range files {
		fmt.Fprintf(out, "%s: %s of %d batches in %d bytes, up to sequence %d\n", s.Path, s.Kind, s.Batches, s.End, s.Last)
		if s.Torn > 0 {
			fmt.Fprintf(out, "%s: torn tail of %d bytes at offset %d; the next start copies it to a .torn file and cuts it off\n",
				s.Path, s.Torn, s.End)
		}
	}
	_, err = fmt.Fprintln(out, "ok")
	return err
}

func dump(out io.Writer, path string) error {
	w := bufio.NewWriter(out)
	_, err := readRecords(path, func(file string, seq uint64, r record.Record) error {
		b := gjson.AppendJSONString(append(w.AvailableBuffer(), `{"file":`...), filepath.Base(file))
		b = strconv.AppendUint(append(b, `,"seq":`...), seq, 10)
		b = record.AppendJSON(append(b, `,"record":`...), r)
		_, err := w.Write(append(b, "}\n"...))
		return err
	})
	if flushErr := w.Flush(); err == nil {
		return flushErr
	}
	return err
}

type recordVisit func(file string, seq uint64, r record.Record) error

func skipRecord(string, uint64, record.Record) error { return nil }

// readRecords visits the records of a data directory or a backup, in order.
func readRecords(path string, visit recordVisit) ([]logfile.Summary, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		s, err := logfile.ReadBackup(vfs.OS{}, path, visit.batchesOf(path))
		return []logfile.Summary{s}, err
	}
	dir, lock, err := lockDatabase(path)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	listing, err := dir.List()
	if err != nil {
		return nil, err
	}
	return dir.Scan(listing, visit.batchesOf)
}

func (visit recordVisit) batchesOf(file string) logfile.Visit {
	var decoder record.Decoder
	return func(seq uint64, batch []byte) error {
		if err := decoder.Each(batch, func(r record.Record) error { return visit(file, seq, r) }); err != nil {
			return fmt.Errorf("%s, sequence %d: %w", file, seq, err)
		}
		return nil
	}
}

// lockDatabase is for readers too: a log that grows while it is read can look
// corrupt. It looks first, so as to leave no lock file in a mistaken directory.
func lockDatabase(path string) (logfile.Dir, io.Closer, error) {
	dir := logfile.Dir{FS: vfs.OS{}, Path: path}
	listing, err := dir.List()
	if err != nil {
		return dir, nil, err
	}
	if listing.Empty() {
		return dir, nil, fmt.Errorf("%s holds no latlng database", path)
	}
	lock, err := dir.Lock()
	return dir, lock, err
}
