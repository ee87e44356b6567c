package resp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// blockedInput is how much a client may send behind a request that is blocked.
const blockedInput = 1 << 20

// Block runs wait, for a handler whose reply may be long in coming and is still empty. The earlier
// replies are sent first. wait's context ends if the client goes, if the server shuts down, or if the
// client sends so much more that its going could not be seen.
func (c *Conn) Block(wait func(context.Context)) {
	begun := c.replies.abandon()
	c.send(true)
	if c.acquireBuffer(); begun {
		c.replies.Begin()
	}

	// Only a read shows that a client has gone. What it brings cannot go to the inbox yet, since the
	// requests that are running point into that.
	var input bytes.Buffer
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() {
		_, err := io.CopyN(&input, c.socket, blockedInput)
		cancel()
		ended <- err
	}()
	defer func() {
		_ = c.socket.SetReadDeadline(time.Now()) // it fails only on a closed socket, where the read does too
		if err := <-ended; err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			c.Quit()
		}
		// This may undo the deadline of Shutdown, which the connection then notices before it reads again.
		_ = c.socket.SetReadDeadline(time.Time{})
		c.in.data = append(c.in.data, input.Bytes()...)
	}()
	if !c.active() { // an earlier call has undone the deadline
		cancel()
	}
	wait(ctx)
}

// NullArray is Null where RESP2 has an absent array, as for a blocking read that got nothing.
func (w *Writer) NullArray() {
	if w.format.JSON || w.format.RESP3 {
		w.Null()
	} else if w.value() {
		w.buf = append(w.buf, "*-1\r\n"...)
	}
}
