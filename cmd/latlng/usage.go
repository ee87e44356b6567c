package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// explainMisuse adds a command's form to what cobra says of its arguments and flags,
// which alone is no more than "accepts 2 arg(s), received 1".
func explainMisuse(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(withUsage)
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error { return withUsage(cmd, check(cmd, args)) }
	}
	for _, sub := range cmd.Commands() {
		explainMisuse(sub)
	}
}

func withUsage(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nUsage: %s\nFor examples, run %s --help", err, cmd.UseLine(), cmd.CommandPath())
}
