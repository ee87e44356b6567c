package main

import (
	"errors"

	"github.com/spf13/cobra"

	"latlng/internal/cli/terminal"
)

// printable is for an error that may quote a server, a file or a receiver.
func printable(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(terminal.Text(err.Error()))
}

// shorten fits a text into a cell of a table.
func shorten(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}

// showHelp is what a group of commands does alone. With [cobra.NoArgs], it makes a mistyped subcommand fail.
func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }
