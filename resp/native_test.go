package resp

import (
	"strings"
	"testing"
)

// nativeFrames describes the requests in data, which arrives in pieces of a size, and any error that ends them.
func nativeFrames(data []byte, piece int) string {
	limits := smallLimits
	limits.native = true
	return framesWithin(limits, data, piece)
}

var nativeFramings = [][2]string{
	{"$4 PING\r\n$0 \r\n$9 GET k a\r\n\r\n", `["PING"]["GET" "k" "a\r\n"]`},
	{"$4 PIN", ""},
	{"$4 PING\r\n*1\r\n", `["PING"]expected '$', got '*'`},
	{"$3 PING\r\n", errNativeFrame.Error()},
	{"$4\r\nPING\r\n", errNativeFrame.Error()},
	{"$ \r\n", errNativeFrame.Error()},
	{"$-1 \r\n", errNativeFrame.Error()},
	{"$" + strings.Repeat("9", 30), errNativeFrame.Error()},
	{"$193 ", ""},
	{"$194 ", "the request has more than the limit of 200 bytes"},
	{"$17 1 2 3 4 5 6 7 8 9\r\n", "the request has more than the limit of 8 arguments"},
	{"$21 / HTTP/1.1\r\nHost: a\r\n\r\n$7 FLUSHDB\r\n", errHTTP.Error()},
}

func TestNativeFraming(t *testing.T) {
	for _, c := range nativeFramings {
		if got := nativeFrames([]byte(c[0]), len(c[0])); got != c[1] {
			t.Errorf("%q: got %s, want %s", c[0], got, c[1])
		}
	}
}

func FuzzNativeFraming(f *testing.F) {
	for _, c := range nativeFramings {
		f.Add([]byte(c[0]), uint8(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		whole, split := nativeFrames(data, len(data)), nativeFrames(data, int(piece)+1)
		if whole != split || whole == "the buffer outgrew the limit" {
			t.Errorf("whole: %s\nsplit: %s", whole, split)
		}
	})
}
