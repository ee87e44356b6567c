package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"latlng/internal/storage/logfile"
)

func newRepairCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "repair [DIR]",
		Short: "Drop everything from the first damage on, keeping the original files",
		Long: "Make a corrupt data directory (default " + defaultDir + ") usable by dropping everything from the\n" +
			"first damage on. It says what would be lost and asks first. The original files are copied\n" +
			"to a subdirectory. Acknowledged writes are lost, so compare with your latest backup.",
		Example: "  latlng aof repair /var/lib/latlng",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return repair(cmd.InOrStdin(), cmd.OutOrStdout(), pathIn(args), yes)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func repair(in io.Reader, out io.Writer, path string, yes bool) error {
	dir, lock, err := lockDatabase(path)
	if err != nil {
		return err
	}
	defer lock.Close()
	plan, err := dir.PlanRepair()
	if err != nil {
		return err
	}
	if plan == nil {
		fmt.Fprintf(out, "%s is not corrupt; nothing to repair\n", path)
		return nil
	}
	describeRepair(out, plan)
	if !yes && !confirm(in, out, "Repair?") {
		return errors.New("nothing was changed; answer y, or pass --yes")
	}
	originals, err := plan.Apply()
	if err != nil {
		return fmt.Errorf("repair: %w", err)
	}
	fmt.Fprintf(out, "Repaired. The original files are in %s\n", originals)
	return nil
}

func describeRepair(out io.Writer, plan *logfile.Repair) {
	fmt.Fprintf(out, "%v\nA repair keeps the %d batches before that, and drops:\n", plan.Damage, plan.Kept)
	for _, d := range plan.Dropped {
		fmt.Fprintf(out, "  %s from offset %d (%d bytes)\n", d.Path, d.Offset, d.Bytes)
	}
	if plan.LastSeen > plan.LastKept {
		fmt.Fprintf(out, "  the writes and events of sequence %d to at least %d\n", plan.LastKept+1, plan.LastSeen)
	} else {
		fmt.Fprintf(out, "  any writes and events after sequence %d\n", plan.LastKept)
	}
	if plan.PartialSnapshot {
		fmt.Fprintln(out, "The damage is in the snapshot, so old objects, hooks and jobs are lost too. Prefer a backup.")
	}
}

// confirm takes the end of the input for a no.
func confirm(in io.Reader, out io.Writer, question string) bool {
	fmt.Fprintf(out, "%s [y/N] ", question)
	line, _ := bufio.NewReader(in).ReadString('\n')
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}
