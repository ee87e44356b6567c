package logfile

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
)

// read returns the batches of a file, as far as it is intact.
func read(file []byte) (batches [][]byte, s Summary, err error) {
	r, err := NewReader("file", bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, s, err
	}
	how := r.Read
	if r.Kind == Log {
		how = r.ReadLive
	}
	err = how(func(_ uint64, b []byte) error {
		batches = append(batches, slices.Clone(b))
		return nil
	})
	return batches, r.Summary, err
}

// logOf syncs after every second batch.
func logOf(batches [][]byte) []byte {
	h := Header{Kind: Log, Base: 7, salt: 1}
	file, seq := h.Bytes(), h.Base
	for group := range slices.Chunk(batches, 2) {
		var f Frames
		for _, b := range group {
			f.Add(b)
		}
		file = append(file, f.Finish(h, int64(len(file)), seq, int64(len(file)))...)
		seq += uint64(len(group))
	}
	return file
}

func snapshotOf(tb testing.TB, batches [][]byte) []byte {
	var file bytes.Buffer
	w := NewSnapshotWriter(&file, 7)
	for _, b := range batches {
		if err := w.Write(b); err != nil {
			tb.Fatal(err)
		}
	}
	if err := w.Close(); err != nil || w.Size() != int64(file.Len()) {
		tb.Fatalf("Size is %d of %d: %v", w.Size(), file.Len(), err)
	}
	return file.Bytes()
}

func isDamage(err error) bool {
	_, ok := errors.AsType[*DamageError](err)
	return ok
}

func TestBatchesOfEverySizeComeBack(t *testing.T) {
	src := rand.NewChaCha8([32]byte{})
	rng := rand.New(src)
	batches := make([][]byte, 200)
	for i := range batches {
		batches[i] = make([]byte, rng.IntN(1<<rng.IntN(20)))
		_, _ = src.Read(batches[i])
	}
	for last, file := range map[uint64][]byte{207: logOf(batches), 7: snapshotOf(t, batches)} {
		got, s, err := read(file)
		if err != nil || !slices.EqualFunc(got, batches, bytes.Equal) || s.Last != last || s.End != int64(len(file)) {
			t.Errorf("read %d batches, %+v: %v", len(got), s, err)
		}
	}
}

func TestNothingMayFollowASnapshot(t *testing.T) {
	if _, _, err := read(append(snapshotOf(t, nil), 0)); !isDamage(err) {
		t.Errorf("got %v", err)
	}
}

// hiccup loses its second write.
type hiccup struct {
	bytes.Buffer
	writes int
}

func (h *hiccup) Write(p []byte) (int, error) {
	if h.writes++; h.writes == 2 {
		return 0, io.ErrShortWrite
	}
	return h.Buffer.Write(p)
}

func TestSnapshotWithAGapNeverEnds(t *testing.T) {
	var dst hiccup
	w := NewSnapshotWriter(&dst, 0)
	for _, err := range []error{w.Write(make([]byte, frameTarget)), w.Write(nil), w.Close()} {
		if !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("got %v", err)
		}
	}
	if _, _, err := read(dst.Bytes()); !isDamage(err) {
		t.Errorf("got %v", err)
	}
}

// Whatever overwrites or cuts a file, the batches read are a prefix of those written.
func FuzzDamage(f *testing.F) {
	f.Add([]byte("one two three four five"), uint16(70), []byte{0, 0, 0}, uint16(0))
	f.Add([]byte("one  three"), uint16(28), []byte{0xff, 0xff, 0xff, 0xff}, uint16(3))
	f.Add([]byte(""), uint16(8), []byte{2}, uint16(0))
	f.Fuzz(func(t *testing.T, text []byte, at uint16, junk []byte, cut uint16) {
		batches := bytes.Split(text, []byte(" "))
		for _, file := range [][]byte{logOf(batches), snapshotOf(t, batches)} {
			copy(file[int(at)%len(file):], junk)
			got, s, err := read(file[:len(file)-int(cut)%len(file)])
			if err != nil && !isDamage(err) {
				t.Fatal(err)
			}
			if len(got) > len(batches) || !slices.EqualFunc(got, batches[:len(got)], bytes.Equal) {
				t.Fatalf("read %q from %q", got, batches)
			}
			if err == nil && s.Kind == Snapshot && len(got) < len(batches) {
				t.Fatalf("a snapshot passed with %d of %d batches", len(got), len(batches))
			}
		}
	})
}

// A frame whose checksums hold is taken only if it is consistent.
func FuzzFrame(f *testing.F) {
	f.Add(uint32(2), uint64(2), []byte("\x01a\x02bc"))
	f.Add(uint32(1), uint64(1), []byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Add(uint32(1), uint64(1), []byte("\x01ab"))
	f.Add(uint32(1), uint64(2), []byte("\x01a"))
	f.Add(^uint32(0), uint64(^uint32(0)), []byte{0})
	f.Fuzz(func(t *testing.T, count uint32, seq uint64, body []byte) {
		h := Header{Kind: Log}
		b := le.AppendUint32(le.AppendUint32(nil, uint32(len(body))), count)
		b = le.AppendUint64(le.AppendUint64(b, seq), HeaderSize)
		b = le.AppendUint32(b, crc32.Checksum(body, castagnoli))
		b = le.AppendUint32(b, h.headSum(b, HeaderSize))
		got, s, err := read(slices.Concat(h.Bytes(), b, body))
		if isDamage(err) {
			return
		}
		if err != nil || s.Torn > 0 || uint64(len(got)) != seq || uint64(count) != seq || len(slices.Concat(got...))+len(got) > len(body) {
			t.Fatalf("read %q, %+v: %v", got, s, err)
		}
	})
}
