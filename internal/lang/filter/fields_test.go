package filter

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// pack makes Fields of alternating names and values.
func pack(pairs ...string) Fields {
	var edits []Edit
	for pair := range slices.Chunk(pairs, 2) {
		edits = append(edits, Edit{[]byte(pair[0]), ParseValue([]byte(pair[1]))})
	}
	fields, _ := Merge(nil, nil, edits)
	return fields
}

func TestParseValue(t *testing.T) {
	deep := strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)
	for arg, want := range map[string]string{
		" 1.50 ": `1.50`, "-0": `-0`, "1e3": `1e3`, "007": `"007"`, "+5": `"+5"`, ".5": `".5"`, `"5"`: `"5"`,
		"inf": `"+Inf"`, "-Infinity": `"-Inf"`, "1e999": `"+Inf"`, "NAN": `"NaN"`, "-nan": `"-nan"`,
		"true": `true`, "TRUE": `"TRUE"`, "null": `null`, "": `""`, `" a\n"`: `" a\n"`, `a"b`: `"a\"b"`,
		`{"a": [1, 2]}`: `{"a":[1,2]}`, `{"a"`: `"{\"a\""`, deep: `"` + deep + `"`,
	} {
		if got := ParseValue([]byte(arg)).AppendJSON(nil); string(got) != want {
			t.Errorf("%.40q is %.40s, want %.40s", arg, got, want)
		}
	}
}

func TestValueOrder(t *testing.T) {
	ascending := []string{"null", "false", "nan", "-inf", "-5", "0", "9", "10", "inf", "apple", "Banana", "true", "[1]", "{}"}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := ParseValue([]byte(a)).Compare(ParseValue([]byte(b))); got != max(-1, min(i-j, 1)) {
				t.Errorf("%s compared to %s is %d", a, b, got)
			}
		}
	}
}

func TestPackedFormat(t *testing.T) {
	fields := pack("n", "1.5", "b", "true", "s", "x", "j", "[]", "f", "false", "0", "null")
	const want = "\x010\x02\x04null\x01b\x04\x04true\x01f\x03\x05false\x01j\x05\x02[]\x01n\x00\x031.5\x01s\x01\x01x"
	if string(fields) != want || !fields.Valid() {
		t.Fatalf("packed as %q", fields)
	}
	for _, damaged := range []string{"\x01", "\x01a", "\x01a\x00", "\x01a\x00\x021", "\x01a\x09\x011", want + want} {
		if Fields(damaged).Valid() {
			t.Errorf("%q is valid", damaged)
		}
	}
}

func TestLookup(t *testing.T) {
	fields := pack("a", `{"b":{"c":"x"},"list":[4,5],"*":1}`, "a.z", "7", "s", `"{\"b\":1}"`)
	for name, want := range map[string]string{
		"a.b.c": "x", "a.list.1": "5", "a.list.#": "2", "a.z": "7", "a.*": "1",
		"a.l*": "0", "a.@this": "0", "a.b.c.d": "0", "s.b": "0", "missing": "0",
	} {
		if got, found := fields.Lookup([]byte(name)); string(got.Text()) != want || found != (want != "0") {
			t.Errorf("%s is %s, %v; want %s", name, got.Text(), found, want)
		}
	}
}

func TestMergeAgainstMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names, values := []string{"", "A", "a", "ab", "b", "c"}, []string{"0", "0.0", "1", "x", "X", "nan"}
	var fields Fields
	model := map[string]string{}
	for range 5000 {
		before := maps.Clone(model)
		var edits []Edit
		for range random.IntN(5) {
			name, value := names[random.IntN(len(names))], ParseValue([]byte(values[random.IntN(len(values))]))
			edits = append(edits, Edit{[]byte(name), value})
			if model[name] = string(value.Text()); model[name] == "0" {
				delete(model, name)
			}
		}
		var changed int
		fields, changed = Merge(nil, fields, edits)
		got := map[string]string{}
		for name, value := range fields.All() {
			got[string(name)] = string(value.Text())
		}
		for _, name := range names {
			// A zero that is spelt out is stored, but reads as the missing field did.
			if before[name] != model[name] && (before[name] != "" || model[name] != "0.0") {
				changed--
			}
		}
		if !maps.Equal(got, model) || !fields.Valid() || changed != 0 {
			t.Fatalf("%v became %s, want %v; the count is off by %d", before, fields.AppendJSON(nil), model, changed)
		}
	}
}

func TestWritingNumbersDoesNotAllocate(t *testing.T) {
	old, room, edits := pack("a", "1", "c", "3"), make([]byte, 64), make([]Edit, 1)
	name, value := []byte("b"), []byte("12.5")
	if n := testing.AllocsPerRun(100, func() {
		edits[0] = Edit{name, ParseValue(value)}
		Merge(room, old, edits)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
