package migrate

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/redcon"
)

func encode(words ...string) []byte { return redcon.AppendAny(nil, words) }

func split(line string) [][]byte { return bytes.Fields([]byte(line)) }

var message = encode("PUBLISH", "news", "*3\r\n$7\r\nPUBLISH\r\n")

// recovered feeds a stream in pieces, and returns the commands that come out.
func recovered(log, wire []byte, piece int) (commands []byte, s *splitter, err error) {
	inLog := func(offset int64, text []byte) (bool, error) {
		return offset <= int64(len(log)) && bytes.HasPrefix(log[offset:], text), nil
	}
	s = newSplitter(0, inLog, func(raw []byte, _ [][]byte) { commands = append(commands, raw...) })
	for data := range slices.Chunk(wire, piece) {
		if err = s.feed(data); err != nil {
			break
		}
	}
	return commands, s, err
}

// wantRecovered puts two messages at an offset. They are beyond telling from the log only if it has a * just there.
func wantRecovered(t *testing.T, log []byte, at, piece int, atBoundary bool) {
	t.Helper()
	if !atBoundary && log[at] == '*' {
		return
	}
	got, s, err := recovered(log, slices.Concat(log[:at], message, message, log[at:]), piece)
	if err != nil || !bytes.Equal(got, log) || s.offset != int64(len(log)) {
		t.Fatalf("with messages at %d, in pieces of %d: got %q, offset %d, %v", at, piece, got, s.offset, err)
	}
}

func TestMessagesAreCutOutWhereverTheyLand(t *testing.T) {
	first := encode("DEL", "fleet", "a")
	log := slices.Concat(first, encode("SET", "k", "id", "STRING", string(message)), encode("PERSIST", "k", "*3"))
	for at := range len(log) + 1 {
		for _, piece := range []int{1, 2, 5, 19, 1000} {
			wantRecovered(t, log, at, piece, at == 0 || at == len(first) || at == len(log))
		}
	}
}

func FuzzSplitterRecoversTheLog(f *testing.F) {
	f.Add("*3", string(message), uint16(40), uint8(3))
	f.Fuzz(func(t *testing.T, id, value string, at uint16, piece uint8) {
		log := slices.Concat(encode("DEL", "k", id), encode("SET", "k", id, "STRING", value))
		wantRecovered(t, log, int(at)%len(log), int(piece)+1, false)
	})
}

func FuzzStream(f *testing.F) {
	f.Add(slices.Concat(encode("SET", "k", "id", "EX", "1", "NX", "POINT", "1", "1"), message), uint8(7))
	f.Add(encode(strings.Fields("SETHOOK h url META a b EX 1 WITHIN k FENCE GET zones a")...), uint8(200))
	f.Add([]byte("*1\r\n$9223372036854775807\r\n"), uint8(0))
	f.Add(slices.Concat(encode("SET"), encode("EXPIRE"), encode("SETCHAN"), encode("RENAME")), uint8(9))
	f.Fuzz(func(t *testing.T, wire []byte, piece uint8) {
		commands, s, _ := recovered(nil, wire, int(piece)+1)
		if s.offset != int64(len(commands)) {
			t.Fatalf("the offset is %d after %q", s.offset, commands)
		}
		r := newReplayer(nil, silent{})
		r.err = errMalformed // so nothing is sent
		for len(commands) > 0 {
			whole, words, _, rest, err := redcon.ReadNextCommand(commands, nil)
			if !whole || err != nil {
				t.Fatalf("%q is no command: %v", commands, err)
			}
			r.add(words)
			commands = rest
		}
		for i := range r.filling.len() {
			if name := []byte(r.filling.command(i)[0]); !isAny(name, strings.Fields("SET FSET DEL PDEL DROP JSET JDEL PERSIST RENAME RENAMENX GET")...) {
				t.Fatalf("%q would be sent to latlng", name)
			}
		}
	})
}

type silent struct{}

func (silent) Progress(string) {}
func (silent) Note(string)     {}

func FuzzReplies(f *testing.F) {
	for _, seed := range []string{
		"*2\r\n:0\r\n*1\r\n*3\r\n$1\r\na\r\n$-1\r\n*2\r\n+f\r\n-e\r\n", "*-1\r\n", "$-2\r\n", ":-0\r\n", "$99999999999999999999\r\n", strings.Repeat("*1\r\n", 20) + ":1\r\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		size, err := new(framer).next(data)
		var resumed framer
		var resumedSize int
		var resumedErr error
		for i := 0; i <= len(data) && resumedSize == 0 && resumedErr == nil; i++ {
			resumedSize, resumedErr = resumed.next(data[:i])
		}
		if resumedSize != size || (resumedErr == nil) != (err == nil) {
			t.Fatalf("whole: %d, %v; a byte at a time: %d, %v", size, err, resumedSize, resumedErr)
		}
		n, reply := redcon.ReadNextRESP(data[:size])
		if n != size {
			t.Fatalf("the framer takes %d bytes, and redcon %d", size, n)
		}
		if parsePage("key", reply); !sameObject(reply, reply) {
			t.Fatal("a reply differs from itself")
		}
	})
}

func TestReduceSet(t *testing.T) {
	for _, c := range []struct {
		line, want         string // want is empty for no change
		expires, barePoint bool
	}{
		{"SET EX NX ex 5 nx POINT 1 2", "SET EX NX POINT 1 2", true, true},
		{"SET k id POINT 1 2 3 XX EX 5", "SET k id POINT 1 2 3", true, false},
		{"SET k id FIELD EX XX STRING EX", "", false, false},
		{"SET k id HASH ex EX 1", "SET k id HASH ex", true, false},
		{"SET k id POINT 1 2 RETURN OBJECT EX 1", "SET k id POINT 1 2 RETURN OBJECT", true, true},
		{`set k id field a 1 object {"type":"Point","coordinates":[1,2]}`, "", false, true},
		{`set k id field a "\ufffd" object {"type":"Point","coordinates":[1,2]}`, "", false, false},
		{`set k id object {"type":"Point","coordinates":[1,2],"a":1}`, "", false, false},
		{`set k id string {"type":"Point","coordinates":[1,2]}`, "", false, false},
	} {
		set := reduceSet(split(c.line))
		if got := string(bytes.Join(set.words, []byte(" "))); got != cmp.Or(c.want, c.line) || set.expires != c.expires || set.barePoint != c.barePoint {
			t.Errorf("%s: got %s, expires %v, bare point %v", c.line, got, set.expires, set.barePoint)
		}
	}
}

func TestStoredAreaIndex(t *testing.T) {
	for search, want := range map[string]int{
		"within k fence get zones a":                             3,
		"WITHIN GET FENCE MATCH GET BOUNDS GET GET GET":          6,
		"INTERSECTS k WHEREEVALSHA abc 0 GET z a CLIPBY HASH s0": 5,
		"WITHIN k FENCE MATCH GET HASH s0":                       -1,
		"NEARBY k FENCE ROAM GET * 100":                          -1,
	} {
		if got := storedAreaIndex(split(search)); got != want {
			t.Errorf("%s: got %d, want %d", search, got, want)
		}
	}
}

func TestLagCountsFromTheOldestWriteThatIsNotCopied(t *testing.T) {
	var l lag
	for second, step := range []struct{ size, copied, want int64 }{{100, 0, 0}, {200, 50, 1}, {300, 99, 2}, {300, 100, 2}, {300, 300, 0}} {
		if got := l.update(time.Unix(int64(second), 0), step.size, step.copied); got != time.Duration(step.want)*time.Second {
			t.Errorf("at second %d: got %v", second, got)
		}
	}
}
