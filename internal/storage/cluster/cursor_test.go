package cluster

import (
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"testing"

	"latlng/internal/storage/logfile"
	"latlng/internal/storage/logtest"
)

// These bytes are in users' streams: never edit them.
func TestMessageFormat(t *testing.T) {
	m := message{kind: kindGroupEnd, part: 2, epoch: 3, base: 4, previous: 5, body: appendBatch(nil, []byte("b"))}
	encoded := m.appendTo(nil)
	if got, want := hex.EncodeToString(encoded), "010302000000030000000000000004000000000000000500000001621ac49793"; got != want {
		t.Errorf("encoded as %s, want %s", got, want)
	}
	if parsed, err := parseMessage(encoded); err != nil || !reflect.DeepEqual(parsed, m) {
		t.Errorf("parsed as %+v: %v", parsed, err)
	}
	described := snapshot{Name: "n", Size: 1, PieceSize: 2, Seq: 3, From: mark{4, 5, 6}, ObjectsFrom: 7}.message(0, 0).body
	if want := `{"name":"n","size":1,"piece_size":2,"seq":3,"from":{"position":4,"checksum":5,"bytes":6},"objects_from":7}`; string(described) != want {
		t.Errorf("a snapshot is described as %s", described)
	}
}

func TestEveryFlippedBitAndCutIsNoticed(t *testing.T) {
	encoded := message{kind: kindFence, body: []byte("body")}.appendTo(nil)
	for bit := range 8 * len(encoded) {
		encoded[bit/8] ^= 1 << (bit % 8)
		if _, err := parseMessage(encoded); !errors.Is(err, errDamaged) {
			t.Errorf("bit %d: %v", bit, err)
		}
		encoded[bit/8] ^= 1 << (bit % 8)
		if _, err := parseMessage(encoded[:bit/8]); !errors.Is(err, errDamaged) {
			t.Errorf("%d bytes: %v", bit/8, err)
		}
	}
	newer := encoded[:len(encoded)-checksumSize]
	newer[0]++
	if _, err := parseMessage(le.AppendUint32(newer, crc32.Checksum(newer, castagnoli))); !errors.Is(err, logfile.ErrNewerFormat) {
		t.Errorf("a later version: %v", err)
	}
}

func TestCursor(t *testing.T) {
	ab := appendBatch(appendBatch(nil, []byte("a")), []byte("b"))
	whole, fence := message{kind: kindGroupEnd, body: ab}, message{kind: kindFence}
	head, tail := message{kind: kindGroupPart, body: ab[:3]}, message{kind: kindGroupEnd, part: 1, body: ab[3:]}
	for name, c := range map[string]struct {
		after    uint64
		messages []message
		want     []string
		err      error
	}{
		"a group in parts":        {messages: []message{fence, head, tail}, want: []string{"1a", "2b"}},
		"a group without its end": {messages: []message{head, fence, whole}, want: []string{"1a", "2b"}},
		"a cut inside a group":    {after: 1, messages: []message{whole}, want: []string{"2b"}},
		"an end after a fence":    {messages: []message{head, fence, tail}, err: errDiverged},
		"missing batches":         {messages: []message{{kind: kindGroupEnd, base: 1, body: ab}}, err: errDiverged},
		"another history":         {messages: []message{fence, {kind: kindFence, previous: 1}}, err: errDiverged},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			var err error
			cursor := newCursor(snapshot{Seq: c.after})
			for _, m := range c.messages {
				m.previous += cursor.Checksum
				err = cursor.advance(delivery{m, m.appendTo(nil)}, func(seq uint64, batch []byte) error {
					got = append(got, fmt.Sprintf("%d%s", seq, batch))
					return nil
				})
			}
			if logtest.Expect(t, got, c.want...); !errors.Is(err, c.err) {
				t.Errorf("got error %v, want %v", err, c.err)
			}
		})
	}
}
