package demo

import (
	"io"
	"os"
	"testing"
)

func TestRunCleansUpWhenNobodyReads(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	reader, out := io.Pipe()
	reader.Close()
	if err := Run(t.Context(), Options{Out: out, Log: t.Output()}); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(temp); len(left) != 0 {
		t.Fatalf("the demo left %v", left)
	}
}
