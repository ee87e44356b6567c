package tests

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"latlng/tests/harness"
)

// enterYard makes a hook to the receiver, and one event for it.
func enterYard(c *harness.Client, receiver *harness.Receiver) {
	c.Want(1, "SETHOOK", "yard", receiver.URL, "WITHIN", "fleet", "FENCE", "DETECT", "enter", "BOUNDS", 40, 40, 50, 50)
	c.Want("OK", "SET", "fleet", "truck", "POINT", 45, 45)
}

func TestSignalsStopCleanlyUnderLoad(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		// No idle connection, on either port, may make the server wait out this timeout.
		server := harness.Start(t, "--fsync", "everysec", "--shutdown-timeout-ms", "600000")
		server.Dial().Do("SUBSCRIBE", "idle")
		harness.Dial(t, server.AdminAddr, nil)
		writer, acknowledged := server.Dial(), 0
		for {
			if _, err := writer.Try("SET", "fleet", acknowledged, "POINT", 1, 2); err != nil {
				break
			}
			if acknowledged++; acknowledged == 100 {
				server.Signal(signal)
			}
		}
		expect(t, "0")(server.Wait(), nil)
		server.Start()
		server.Dial().Want(acknowledged, "SCAN", "fleet", "COUNT")
	}
}

func TestStoppingFinishesAnAttempt(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--shutdown-timeout-ms", "600000", "--webhook-timeout-ms", "600000")
	receiver, release := harness.NewReceiver(t), make(chan struct{})
	receiver.Answer(harness.Hold(release))
	c := server.Dial()
	enterYard(c, receiver)
	receiver.Next()
	server.Signal(syscall.SIGTERM)
	_, _ = io.Copy(io.Discard, c) // until the server hangs up
	c.Close()
	close(release)
	expect(t, "0")(server.Wait(), nil)

	// One object's events arrive in order, so a repeat of the first would come before this one.
	server.Start()
	c = server.Dial()
	c.Want("OK", "SET", "fleet", "truck", "POINT", 0, 0)
	c.Want("OK", "SET", "fleet", "truck", "POINT", 46, 46)
	expect(t, "[46,46]")(receiver.Next().Get("object.coordinates"), nil)
}

func TestStoppingAbandonsWhatHangs(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--shutdown-timeout-ms", "50", "--webhook-timeout-ms", "600000", "--webhook-lease-ms", "600000")
	receiver := harness.NewReceiver(t)
	receiver.Answer(harness.Hang, harness.Status(200))
	c := server.Dial()
	enterYard(c, receiver)
	first := receiver.Next()
	// This client asks for far more than a socket holds, and reads one reply.
	c.Want("OK", "SET", "notes", "long", "STRING", strings.Repeat("x", 1<<20))
	for range 40 {
		c.Send("GET", "notes", "long")
	}
	c.Receive()
	server.Stop()

	server.Start()
	expect(t, first.Get("event_id").Str)(receiver.Next().Get("event_id"), nil)
}

func TestASecondSignalEndsTheProcess(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--shutdown-timeout-ms", "600000", "--webhook-timeout-ms", "600000", "--webhook-lease-ms", "600000")
	receiver := harness.NewReceiver(t)
	receiver.Answer(harness.Hang)
	enterYard(server.Dial(), receiver)
	receiver.Next()
	server.Signal(syscall.SIGTERM)
	server.WaitLog("stopping")
	server.Signal(syscall.SIGTERM)
	expect(t, "-1")(server.Wait(), nil)
}
