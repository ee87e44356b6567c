package record

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func event(n uint64) *WebhookEnqueue {
	body := fmt.Appendf(nil, `{"command":"set","detect":"enter","hook":"yard","key":"fleet","id":"van%d","seq":%d}`, n%50, n)
	return &WebhookEnqueue{Job: n, Event: n, Hook: 1, Lane: Lane(n % 3 % 2), Key: key, ID: id, Body: body}
}

// unpacked returns the records of a batch, those about the outbox apart from the rest.
func unpacked(t *testing.T, batch []byte) (parts [2][]byte) {
	var d Decoder
	err := d.Each(batch, func(r Record) error {
		part := &parts[0]
		if r.Kind().AboutOutbox() {
			part = &parts[1]
		}
		*part = append(*part, d.Raw()...)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return parts
}

func TestPackingKeepsWhatABatchMeans(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		var b Batch
		for n := range uint64(random.IntN(1 << (round % 13))) {
			others := []Record{&DeleteObject{key, id}, &Sequence{n}, &Flush{}, &WebhookAck{n}, event(n / 2)}
			if b.Add(event(n)); random.IntN(2+round) < len(others) {
				b.Add(others[random.IntN(len(others))])
			}
		}
		p := Packer{Compression: Compression(round % 2)}
		packed := p.Pack(b.Bytes())
		if got, want := unpacked(t, packed), unpacked(t, b.Bytes()); len(packed) > b.Len() || !slices.EqualFunc(got[:], want[:], bytes.Equal) {
			t.Fatalf("round %d: %d bytes became %d, or other records", round, b.Len(), len(packed))
		}
	}
}

func TestAPackSaysWhichJobsItHasAndIsMuchSmaller(t *testing.T) {
	var b Batch
	var want, got []string
	for n := uint64(1000); n < 1200; n += 2 {
		b.Add(event(n))
		want = append(want, fmt.Sprint(n, event(n).Lane))
	}
	packed := new(Packer).Pack(b.Bytes())
	d := Decoder{Open: func(p *WebhookPack) bool {
		for job, lane := range p.Jobs {
			got = append(got, fmt.Sprint(job, lane))
		}
		return false
	}}
	err := d.Each(packed, func(r Record) error { return fmt.Errorf("a closed pack showed a %v", r.Kind()) })
	if err != nil || !slices.Equal(got, want) || len(packed) > b.Len()/3 {
		t.Errorf("%d bytes became %d, with the jobs %v and the error %v", b.Len(), len(packed), got, err)
	}
}

// These bytes are on users' disks: add rows, and never edit one.
func TestStoredPacksAreRead(t *testing.T) {
	for _, stored := range []string{
		"28920103030202008b01a302f048205f01010001010000016b016100527b22636f6d6d616e64223a22736574222c22646574656374223a22656e746572222c22686f6f6b223a2279617264222c226b6579223a22666c65052d646964223a2276616e31222c22736571223a317d205f0202000100116115003f0032110014327d205f030311611500422833222c22736571223a337d",
		"287f03030202017928b52ffd400023007503002247171b80c71900d0414b185b2a110386ed731853ba6c71f60eccdf5a4a010f82148542cf7160224128f4187a619bd3865b86753638fd7609817567db69c62c67bd2d8be034b3cfedfa4bf62d3bfdb659676e29ca927c00e0ca96889998a9500400408827031519efa14ca2e10c",
	} {
		packed, _ := hex.DecodeString(stored)
		if want := encode(event(1), event(2), event(3)); !bytes.Equal(unpacked(t, packed)[1], want) {
			t.Errorf("%s has other jobs", stored)
		}
	}
}

func TestABadPackIsRefused(t *testing.T) {
	holding := func(r Record) *WebhookPack { return &WebhookPack{Data: new(Compressor).Compress(S2, nil, encode(r))} }
	for name, p := range map[string]*WebhookPack{
		"not s2":       {Data: []byte(strings.Repeat("\xff", 9))},
		"not zstd":     {Compression: Zstd, Data: []byte("text")},
		"another kind": holding(&Flush{}),
		"a pack":       holding(holding(event(1))),
	} {
		if err := new(Decoder).Each(encode(p), func(Record) error { return nil }); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
