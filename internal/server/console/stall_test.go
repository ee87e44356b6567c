//go:build unix

package console_test

import "syscall"

func init() { scenarios = append(scenarios, scenario{"stopped server", stoppedServer, nil}) }

// stoppedServer keeps every connection open, so that only a timeout can tell.
func stoppedServer(b *tab) {
	if err := b.restoreTimeouts(); err != nil {
		b.t.Fatal(err)
	}
	b.open("#map/fleet")
	b.sees("#feed-state", "Live")
	b.server.Signal(syscall.SIGSTOP)
	b.sees("#offline", "does not answer. What you see is from")
	b.sees(".stale #feed-state", "Reconnecting")
	b.click("#nav-queue")
	b.until("the queue's figures to be grey", `() => getComputedStyle(document.querySelector(".charts")).filter === "grayscale(1)"`)
	b.click("#nav-map")
	b.server.Signal(syscall.SIGCONT)
	b.sees("#feed-state", "Live")
	b.seesNo("#offline")
}
