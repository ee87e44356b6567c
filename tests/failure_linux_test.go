package tests

import (
	"testing"

	"golang.org/x/sys/unix"

	"latlng/tests/harness"
)

func TestAFailedLogEndsTheProcess(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	c := server.Dial()
	c.Want("OK", "SET", "fleet", "kept", "POINT", 1, 2)
	// With no file size allowed, even a write into space that the log has reserved fails.
	if err := unix.Prlimit(server.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil); err != nil {
		t.Fatal(err)
	}
	c.WantError("unknown", "SET", "fleet", "doubtful", "POINT", 1, 2)
	expect(t, "1")(server.Wait(), nil)
	wantText(t, server.Log(), "latlng-server: the log failed")

	server.Start()
	server.Dial().Want(1, "EXISTS", "fleet", "kept")
}
