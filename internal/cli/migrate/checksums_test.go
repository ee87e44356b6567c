package migrate

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"net"
	"slices"
	"strconv"
	"testing"

	"github.com/tidwall/redcon"
)

// leaderWith answers AOFMD5 about a log.
func leaderWith(t *testing.T, log []byte) *client {
	ours, theirs := net.Pipe()
	t.Cleanup(func() { ours.Close() })
	go func() {
		reader := redcon.NewReader(theirs)
		for command, err := reader.ReadCommand(); err == nil; command, err = reader.ReadCommand() {
			offset, _ := strconv.Atoi(string(command.Args[1]))
			size, _ := strconv.Atoi(string(command.Args[2]))
			if offset+size > len(log) {
				fmt.Fprint(theirs, "-EOF\r\n")
			} else {
				fmt.Fprintf(theirs, "+%x\r\n", md5.Sum(log[offset:offset+size]))
			}
		}
	}()
	return &client{conn: ours}
}

func TestChecksumsShowAChangeAnywhereInWhatWasRead(t *testing.T) {
	for _, size := range []int{checksumBlock, checksumBlock + 100} {
		log, read := bytes.Repeat([]byte("0123456"), size)[:size], newChecksums()
		for piece := range slices.Chunk(log, 99_999) {
			read.add(piece)
		}
		for name, other := range map[string][]byte{
			"longer":     slices.Concat(log, []byte("x")),
			"shorter":    log[:size-1],
			"first byte": slices.Concat([]byte("x"), log[1:]),
			"last byte":  slices.Concat(log[:size-1], []byte("x")),
		} {
			if same, err := read.match(leaderWith(t, other), 0); err != nil || same != (name == "longer") {
				t.Errorf("%d bytes, %s: got %v, %v", size, name, same, err)
			}
		}
	}
}
