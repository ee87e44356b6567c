package resp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var smallLimits = requestLimits{bytes: 200, arguments: 8, inline: 100}

// frames feeds data to an inbox in pieces, and describes all that comes out.
func frames(data []byte, piece int) string { return framesWithin(smallLimits, data, piece) }

func framesWithin(limits requestLimits, data []byte, piece int) string {
	var out strings.Builder
	in := newInbox(16)
	for len(data) > 0 {
		n := copy(in.room(), data[:min(piece, len(data))])
		in.received(n)
		data = data[n:]
		for {
			requests, err := in.parse(limits)
			if err != nil {
				return out.String() + err.Error()
			}
			if len(requests) == 0 {
				break
			}
			for _, request := range requests {
				fmt.Fprintf(&out, "%q", request)
			}
		}
		if cap(in.data) > 4*limits.bytes {
			return "the buffer outgrew the limit"
		}
	}
	return out.String()
}

var framings = [][2]string{
	{"*2\r\n$4\r\nECHO\r\n$0\r\n\r\n*0\r\n*1\r\n$2\r\n\r\n\r\n", `["ECHO" ""]["\r\n"]`},
	{"PING\n\r\n  a \t b\r\n", `["PING"]["a" "b"]`},
	{`a "b \"c\"\n\x41" 'd\'e\n' ""` + "\r\n", `["a" "b \"c\"\nA" "d'e\\n" ""]`},
	{`a {"b": "} \"", "c": {}} NX it's` + "\n", `["a" "{\"b\": \"} \\\"\", \"c\": {}}" "NX" "it's"]`},
	{"a \"b\n", "unbalanced quotes in request"},
	{"a 'b'c\n", "unbalanced quotes in request"},
	{"*1\r\n$1\r\na\r\n*-1\r\n", `["a"]invalid multibulk length`},
	{"*\r\n", "invalid multibulk length"},
	{"*1\n", "invalid multibulk length"},
	{"*1\r\n$-2\r\n", "invalid bulk length"},
	{"*1\r\n$9223372036854775807\r\n", "invalid bulk length"},
	{"*1\r\n$1\r\nab\r\n", "invalid bulk length"},
	{"*1\r\n:1\r\n", "expected '$', got ':'"},
	{"*9\r\n", "the request has more than the limit of 8 arguments"},
	{"1 2 3 4 5 6 7 8 9\n", "the request has more than the limit of 8 arguments"},
	{"*1\r\n$189\r\n", "the request has more than the limit of 200 bytes"},
	{"*1\r\n$188\r\n", ""},
	{strings.Repeat("a", 100), "the request has more than the limit of 100 bytes on a line"},
	{"POST / HTTP/1.1\r\nFLUSHDB\r\n", "HTTP on the RESP port"},
	{"GET /fleet HTTP/1.0\r\n", "HTTP on the RESP port"},
	{"hOsT: example.com\r\n", "HTTP on the RESP port"},
	{"GET fleet van\r\n", `["GET" "fleet" "van"]`},
}

func TestFraming(t *testing.T) {
	for _, c := range framings {
		if got := frames([]byte(c[0]), len(c[0])); got != c[1] {
			t.Errorf("%q: got %s, want %s", c[0], got, c[1])
		}
	}
}

func BenchmarkFraming(b *testing.B) {
	const request = "*6\r\n$3\r\nSET\r\n$5\r\nfleet\r\n$7\r\ntruck42\r\n$5\r\nPOINT\r\n$9\r\n33.512345\r\n$11\r\n-112.269312\r\n"
	data, words := []byte(request), make([][]byte, 0, 8)
	var f framer
	for b.Loop() {
		if _, size, err := f.next(data, words, smallLimits); size != len(data) {
			b.Fatal(size, err)
		}
	}
}

// However input is split, it means the same, and never outgrows the limits.
func FuzzFraming(f *testing.F) {
	for _, c := range framings {
		f.Add([]byte(c[0]), uint8(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		whole, split := frames(data, len(data)), frames(data, int(piece)+1)
		if whole != split || whole == "the buffer outgrew the limit" {
			t.Errorf("whole: %s\nsplit: %s", whole, split)
		}
	})
}

func TestFramerResumes(t *testing.T) {
	data := []byte("*3\r\n$1\r\na\r\n$1\r\nb\r\n$1\r\n")
	var f framer
	if _, size, err := f.array(data, nil, smallLimits); size != 0 || err != nil {
		t.Fatal(size, err)
	}
	spoilt := slices.Concat(make([]byte, len(data)-len("$1\r\n")), []byte("$1\r\nc\r\n"))
	words, size, err := f.array(spoilt, nil, smallLimits)
	if size != len(spoilt) {
		t.Errorf("got %d, %v: checked bytes were read again", size, err)
	}
	if words != nil {
		t.Errorf("%q would keep this buffer alive, outside the budget, if it were outgrown", words)
	}
}
