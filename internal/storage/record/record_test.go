package record

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
)

var (
	key, id = []byte("k"), []byte("a")
	attempt = Attempt{Time: 1, Duration: 2, Status: 503, Error: "e", Reply: "r"}
	hook    = Hook{
		ID: 7, Kind: Subscription, Name: "n", Key: "k", Account: "c", Deadline: 1, Meta: []Pair{{"m", "v"}},
		Search: []string{"s", ""}, Scripts: []string{"l"}, Events: []string{"e"}, Scope: []string{"p"},
		Delivery: Delivery{
			URLs: []string{"http://u:PASS@h"}, Secret: "SECRET", OldSecret: "OLD", OldSecretUntil: 2,
			Headers: []Pair{{"h", "VALUE"}}, Timeout: 3, HasRetries: true, Retries: Forever,
			Schedule: []time.Duration{4}, Rate: 0.5, Order: OrderNone, Body: BodyFull, Restricted: true,
		},
	}
)

const hookBytes = "0702016e016b01630201016d01760201730001016c010165010170" +
	"010f687474703a2f2f753a50415353406806534543524554034f4c4404010168" +
	"0556414c55450601010108000000000000e03f020101"

// format pins the bytes of each kind. They are on users' disks: add rows, and never edit one.
var format = []struct {
	record Record
	bytes  string
}{
	{&SetObject{Key: key, ID: id, Lon: 1, Lat: 2}, "0118016b016100000000000000f03f0000000000000040000000"},
	{
		&SetObject{Key: key, ID: id, Form: FormPointZ, Lon: 1, Lat: 2, Z: 2, Fields: []byte("f"), Deadline: 3, At: 4},
		"0121016b016101000000000000f03f0000000000000040000000000000004001660608",
	},
	{&SetObject{Key: key, ID: id, Form: FormGeoJSON, Text: []byte("{}")}, "010b016b016102027b7d000000"},
	{&SetObject{Key: key, ID: id, Form: FormString}, "0109016b01610300000000"},
	{&SetFields{key, id, []byte("f")}, "0206016b01610166"},
	{&SetDeadline{key, id, 300}, "0306016b0161d804"},
	{&DeleteObject{key, id}, "0404016b0161"},
	{&DropCollection{key}, "0502016b"},
	{&RenameCollection{key, id}, "0604016b0161"},
	{&Flush{}, "0700"},
	{&Sequence{300}, "0802ac02"},
	{&BeginDelete{"k", "*", 1, "c"}, "0907016b012a020163"},
	{&EndDelete{"k"}, "0a02016b"},
	{&SetObject{Key: key, ID: id, Lon: 1, Lat: 2, Fix: 3}, "0119016b016100000000000000f03f000000000000004000000006"},
	{&SetHistory{key, 300}, "0b04016bd804"},
	{&AddFix{key, id, 3, 1, 2}, "0c15016b016106000000000000f03f0000000000000040"},
	{&TrackChunks{key, id, 1, []byte("i"), []byte("d")}, "0d09016b01610201690164"},
	{&ForgetTrack{key, id}, "0e04016b0161"},
	{&CutHistory{key, 3}, "0f03016b06"},
	{&SetHook{hook}, "1051" + hookBytes},
	{&DeleteHook{7}, "110107"},
	{&SetZone{7, key, []byte("{}")}, "120607016b027b7d"},
	{&DeleteZone{7, key}, "130307016b"},
	{&SetVisit{7, key, id, Group{1, 11: 2}, 3, 4, true}, "141407016b0161010000000000000000000002060801"},
	{&EndVisit{7, key, id}, "150507016b0161"},
	{&SetSilence{7, key, id, 1}, "1b0607016b016102"},
	{
		&WebhookEnqueue{Job: 1, Event: 2, Start: 3, Hook: 4, Lane: LaneSubscription, Time: 5, Account: []byte("c"), Key: key, ID: id, Order: 6, Body: []byte("{}")},
		"201001020304010a0163016b016106027b7d",
	},
	{&WebhookAck{1}, "210101"},
	{&WebhookRetryScheduled{Job: 1, Failures: 2, Due: 3, Attempt: attempt}, "220b0104060204ee0701650172"},
	{&WebhookDeadLetter{Job: 1, Failures: 2, Attempt: attempt}, "230a01040204ee0701650172"},
	{&WebhookRedrive{Jobs: []uint64{1, 2}, Time: 3}, "240402010206"},
	{&WebhookPurge{Jobs: []uint64{1}}, "25020101"},
	{&WebhookPause{Hook: 7, Paused: true, Time: 1, Reason: "r"}, "26050701020172"},
	{&WebhookRetiredHook{hook}, "2751" + hookBytes},
	{&WebhookGroup{"c", "s", "g"}, "2906016301730167"},
	{
		&SetHook{Hook{Delivery: Delivery{HasHold: true, Hold: 1, Batch: 2, OlderSecrets: []Secret{{"OLD", 3}}}}},
		"1028000000000000000000000000000000000000000000000000000000000000000102040103" + "4f4c4406",
	},
	{&ChannelMessage{[]byte("n"), []byte("{}")}, "3005016e027b7d"},
}

func encode(records ...Record) []byte {
	var b Batch
	for _, r := range records {
		b.Add(r)
	}
	return b.Bytes()
}

func TestFormat(t *testing.T) {
	var decoder Decoder
	pinned := map[Kind]bool{}
	for _, row := range format {
		pinned[row.record.Kind()] = true
		if got := hex.EncodeToString(encode(row.record)); got != row.bytes {
			t.Errorf("%v is encoded as %s, want %s", row.record.Kind(), got, row.bytes)
		}
		stored, _ := hex.DecodeString(row.bytes)
		read := 0
		err := decoder.Each(stored, func(r Record) error {
			if read++; !reflect.DeepEqual(r, row.record) {
				t.Errorf("decoded %+v, want %+v", r, row.record)
			}
			return nil
		})
		if err != nil || read != 1 {
			t.Errorf("%v: read %d records, error %v", row.record.Kind(), read, err)
		}
	}
	for kind := range Kind(len(kinds)) {
		if kind.known() && !pinned[kind] && kind != KindWebhookPack { // see TestStoredPacksAreRead
			t.Errorf("no row pins the format of %v", kind)
		}
	}
}

func TestLongRecords(t *testing.T) {
	for _, size := range []int{120, 126, 127, 128, 16380, 16384, 3 << 20} {
		want := bytes.Repeat([]byte("xyz"), size)[:size]
		var got [][]byte
		err := new(Decoder).Each(encode(&DropCollection{want}, &DropCollection{key}), func(r Record) error {
			got = append(got, r.(*DropCollection).Key)
			return nil
		})
		if err != nil || !reflect.DeepEqual(got, [][]byte{want, key}) {
			t.Errorf("a key of %d bytes did not come back: %v", size, err)
		}
	}
}

func TestAFieldThatAnOlderVersionLackedIsZero(t *testing.T) {
	var got []int64
	older := []byte("\x03\x04\x01k\x01a")
	err := new(Decoder).Each(append(encode(&SetDeadline{key, id, 5}), older...), func(r Record) error {
		got = append(got, r.(*SetDeadline).Deadline)
		return nil
	})
	if err != nil || !reflect.DeepEqual(got, []int64{5, 0}) {
		t.Errorf("deadlines %v, error %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		batch string
		want  error
	}{
		"unknown kind":        {"\x7f\x00", ErrNewer},
		"unknown field":       {"\x08\x02\x01\x01", ErrNewer},
		"unknown form":        {"\x01\x05\x01k\x01a\x09", ErrNewer},
		"record past the end": {"\x08\x05\x01", ErrMalformed},
		"no length":           {"\x08", ErrMalformed},
		"field past the end":  {"\x05\x02\x09k", ErrMalformed},
		"list past the end":   {"\x25\x03\xff\xff\x7f", ErrMalformed},
	} {
		if err := new(Decoder).Each([]byte(c.batch), func(Record) error { return nil }); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestDumpHidesSecrets(t *testing.T) {
	dump := string(AppendJSON(nil, &SetHook{hook}))
	for _, secret := range []string{"PASS", "SECRET", "OLD", "VALUE"} {
		if strings.Contains(dump, secret) {
			t.Errorf("%s is in %s", secret, dump)
		}
	}
	if want := `"meta":[{"name":"m","value":"v"}]`; !strings.Contains(dump, want) {
		t.Errorf("%s is not in %s", want, dump)
	}
}

// FuzzDecoder holds that whatever decodes can be dumped, and encodes to something that decodes the same.
func FuzzDecoder(f *testing.F) {
	for _, row := range format {
		f.Add(encode(row.record))
	}
	f.Fuzz(func(t *testing.T, batch []byte) {
		_ = new(Decoder).Each(batch, func(r Record) error {
			if dump := AppendJSON(nil, r); !json.Valid(dump) {
				t.Fatalf("not JSON: %s", dump)
			}
			err := new(Decoder).Each(encode(r), func(again Record) error {
				if !reflect.DeepEqual(r, again) {
					t.Fatalf("%+v came back as %+v", r, again)
				}
				return nil
			})
			if err != nil {
				t.Fatalf("%+v did not come back: %v", r, err)
			}
			return nil
		})
	})
}
