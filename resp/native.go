package resp

import (
	"bytes"
	"errors"
	"fmt"

	"latlng/internal/transport"
)

var errNativeFrame = errors.New("want $, the command's length, a space, the command and CRLF")

// detectNative switches to Tile38's native protocol if a connection's first byte asks for it.
func (c *Conn) detectNative() error {
	if c.in.empty() || c.in.data[c.in.start] != '$' {
		return nil
	}
	session := c.switchTransport()
	if session == nil {
		return nil
	}
	c.native, c.encode = true, transport.NativeEncoder(link{c})
	if !session.Settings().On {
		return transport.ErrOff
	}
	return nil
}

// nativeRequest is framer.next for the native protocol: $, a length, a space, a command line and CRLF.
func nativeRequest(data []byte, words [][]byte, limits requestLimits) (_ [][]byte, size int, err error) {
	if data[0] != '$' {
		return words, 0, fmt.Errorf("expected '$', got %q", data[0])
	}
	var length int64
	start := 1
	for ; start < len(data) && '0' <= data[start] && data[start] <= '9' && start < maxHeader-2; start++ {
		length = length*10 + int64(data[start]-'0')
	}
	switch {
	case start == len(data):
		return words, 0, nil
	case start == 1 || data[start] != ' ':
		return words, 0, errNativeFrame
	case length > int64(limits.bytes-start-3):
		return words, 0, limits.exceeded("bytes", limits.bytes)
	}
	if size = start + int(length) + 3; len(data) < size {
		return words, 0, nil
	}
	if !bytes.HasSuffix(data[:size], []byte("\r\n")) {
		return words, 0, errNativeFrame
	}
	line := data[start+1 : size-2]
	// To a browser, $300 is a method like any other. A page could pad its headers out to that length,
	// and put commands in the body. The URL would be in the place of the command's name.
	if bytes.HasPrefix(line, []byte("/")) || bytes.HasPrefix(line, []byte("http")) {
		return words, 0, errHTTP
	}
	all := transport.Split(words, line, limits.arguments)
	if len(all)-len(words) > limits.arguments {
		return words, 0, limits.exceeded("arguments", limits.arguments)
	}
	return all, size, nil
}
