package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
)

// mixedBatches fill many parcels. One record is larger than a parcel.
func mixedBatches() (batches [][]byte) {
	for i := range 400 {
		var b Batch
		for j := range i % 90 {
			id := []byte(strconv.Itoa(i*100 + j))
			b.Add(&SetObject{Key: key, ID: id, Lon: float64(j), Fix: int64(j % 2)})
			b.Add([]Record{&DeleteObject{Key: key, ID: id}, event(uint64(j)), &Sequence{Last: uint64(i)}}[j%3])
		}
		if i == 200 {
			b.Add(&SetObject{Key: key, ID: id, Form: FormString, Text: bytes.Repeat([]byte("x"), 3*parcelBytes)})
		}
		batches = append(batches, b.Bytes())
	}
	return batches
}

// eachOf reuses one buffer, as a log's reader does.
func eachOf(batches [][]byte) func(func([]byte) error) error {
	return func(visit func([]byte) error) error {
		var buffer []byte
		for _, batch := range batches {
			buffer = append(buffer[:0], batch...)
			if err := visit(buffer); err != nil {
				return err
			}
		}
		return nil
	}
}

func notAJob(k Kind) bool { return k < KindWebhookEnqueue }

func TestDecodingAheadGivesWhatADecoderDoes(t *testing.T) {
	batches := append(mixedBatches(), []byte{byte(KindSetObject), 9})
	var want, got []string
	d := Decoder{Only: notAJob}
	wantErr := eachOf(batches)(func(batch []byte) error {
		want = append(want, "between")
		return d.Each(batch, func(r Record) error {
			want = append(want, string(AppendJSON(nil, r)))
			return nil
		})
	})
	err := DecodeAhead(eachOf(batches), notAJob, func(records []Record) error {
		for _, r := range records {
			if r == nil {
				got = append(got, "between")
			} else {
				got = append(got, string(AppendJSON(nil, r)))
			}
		}
		return nil
	})
	if !errors.Is(err, ErrMalformed) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Errorf("got %v, want %v", err, wantErr)
	}
	if got, want = slices.Compact(got), slices.Compact(want); !slices.Equal(got, want) {
		t.Errorf("got %d records, which differ from the %d wanted", len(got), len(want))
	}
}

func TestDecodingAheadStopsWithItsConsumer(t *testing.T) {
	failure, calls := errors.New("does not fit"), 0
	batches := mixedBatches()
	endless := func(visit func([]byte) error) (err error) {
		for err == nil {
			err = eachOf(batches)(visit)
		}
		return err
	}
	err := DecodeAhead(endless, notAJob, func([]Record) error {
		if calls++; calls == 6 {
			return failure
		}
		return nil
	})
	if !errors.Is(err, failure) || calls != 6 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestAParcelLetsGoOfAHugeRecord(t *testing.T) {
	r := readAhead{wanted: notAJob, parcel: new(parcel), full: make(chan *parcel, 1)}
	r.empty = r.full // so the one parcel comes straight back
	var b Batch
	b.Add(&SetObject{Key: key, ID: id, Form: FormString, Text: make([]byte, 2*keptBytes)})
	if err := r.add(b.Bytes()); err != nil {
		t.Fatal(err)
	}
	if p := r.parcel; cap(p.bodies) > keptBytes || len(p.made[KindSetObject]) > 0 {
		t.Errorf("it keeps %d bytes, and %d records that point into them", cap(p.bodies), len(p.made[KindSetObject]))
	}
}
