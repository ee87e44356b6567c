package resp

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/redcon"
)

var elapsed = regexp.MustCompile(`,"elapsed":"[^"]+"`)

// render returns one reply. In JSON it returns the string's content, without times.
func render(t *testing.T, format Format, limit int, describe func(*Writer)) string {
	w := NewWriter(format, limit)
	w.Begin()
	describe(w)
	w.End()
	if !format.JSON {
		return string(w.Bytes())
	}
	n, reply := redcon.ReadNextRESP(w.Bytes())
	if n != len(w.Bytes()) || reply.Type != redcon.Bulk || !json.Valid(reply.Data) || !elapsed.Match(reply.Data) {
		t.Fatalf("not one string of JSON with a time: %q", w.Bytes())
	}
	return elapsed.ReplaceAllString(string(reply.Data), "")
}

func TestRenderings(t *testing.T) {
	for _, c := range []struct {
		name               string
		describe           func(*Writer)
		resp2, resp3, json string // resp3 is empty if it is the same as resp2
	}{
		{"nothing", func(*Writer) {}, "+OK\r\n", "", `{"ok":true}`},
		{"unnamed", func(w *Writer) { w.Int(12) }, ":12\r\n", "", `{"ok":true}`},
		{"extra alone", func(w *Writer) { w.Extra("live").Bool(true) }, "+OK\r\n", "", `{"ok":true,"live":true}`},
		{"null", func(w *Writer) { w.Name("v").Null() }, "$-1\r\n", "_\r\n", `{"ok":true,"v":null}`},
		{"miss", func(w *Writer) { w.Miss(errors.New("gone")).Int(-2) }, ":-2\r\n", "", `{"ok":false,"err":"gone"}`},
		{"text", func(w *Writer) { w.Name("v").Bulk([]byte("\"\r\n")) }, "$3\r\n\"\r\n\r\n", "", `{"ok":true,"v":"\"\r\n"}`},
		{"status", func(w *Writer) { w.Name("v").Status("a\r\nb") }, "+a  b\r\n", "", `{"ok":true,"v":"a\r\nb"}`},
		{"error", func(w *Writer) { w.Error("no\r\n+OK") }, "-ERR no  +OK\r\n", "", `{"ok":false,"err":"no\r\n+OK"}`},
		{"keyword", func(w *Writer) { w.Error("LIMIT no") }, "-ERR LIMIT no\r\n", "", `{"ok":false,"err":"LIMIT no"}`},
		{"custom code", func(w *Writer) { w.CustomError("MINE no") }, "-MINE no\r\n", "", `{"ok":false,"err":"MINE no"}`},
		{"custom without a code", func(w *Writer) { w.CustomError("Mine no") }, "-ERR Mine no\r\n", "", `{"ok":false,"err":"Mine no"}`},
		{"code", func(w *Writer) { w.Error("NOPERM no") }, "-NOPERM no\r\n", "", `{"ok":false,"err":"NOPERM no"}`},
		{"record", func(w *Writer) {
			w.Record()
			w.Name("cursor").Int(0)
			w.Name("items").Array()
			w.Record()
			w.Name("x").Float(1.5)
			w.Name("y").Float(math.Inf(1))
			w.Array()
			w.Name("unseen").Bool(false)
			w.End()
			w.End()
			w.End()
			w.Extra("more").Array()
			w.Int(1)
			w.End()
			w.End()
		}, "*2\r\n:0\r\n*1\r\n*3\r\n$3\r\n1.5\r\n$4\r\n+Inf\r\n*1\r\n:0\r\n", "", `{"ok":true,"cursor":0,"items":[{"x":1.5,"y":"+Inf"}],"more":[1]}`},
		{"map", func(w *Writer) {
			w.Name("m").Map()
			w.String("a")
			w.Pairs()
			w.String("b")
			w.Int(1)
			w.End()
			w.String("c")
			w.Int(2)
			w.End()
		}, "*4\r\n$1\r\na\r\n*2\r\n$1\r\nb\r\n:1\r\n$1\r\nc\r\n:2\r\n", "%2\r\n$1\r\na\r\n*2\r\n$1\r\nb\r\n:1\r\n$1\r\nc\r\n:2\r\n",
			`{"ok":true,"m":{"a":{"b":1},"c":2}}`},
		{"nested replies", func(w *Writer) {
			w.Name("results").Array()
			w.Begin()
			w.Name("half").Array()
			w.Int(1)
			w.Error("late")
			w.End()
			w.Begin()
			w.End()
			w.End()
		}, "*2\r\n-ERR late\r\n+OK\r\n", "", `{"ok":true,"results":[{"ok":false,"err":"late"},{"ok":true}]}`},
	} {
		if c.resp3 == "" {
			c.resp3 = c.resp2
		}
		for format, want := range map[Format]string{{}: c.resp2, {RESP3: true}: c.resp3, {JSON: true}: c.json} {
			if got := render(t, format, 1<<20, c.describe); got != want {
				t.Errorf("%s in %+v: got %q, want %q", c.name, format, got, want)
			}
		}
	}
}

func TestLengthsOfEveryWidth(t *testing.T) {
	for _, n := range []int{0, 1, 9, 10, 99, 100, 1000, 12345} {
		text := strings.Repeat("7", n)
		want := redcon.AppendBulkString(redcon.AppendArray(nil, n+1), text)
		want = append(want, strings.Repeat(":1\r\n", n)...)
		got := render(t, Format{}, 1<<20, func(w *Writer) {
			w.Array()
			w.JSON(func(dst []byte) []byte { return append(dst, text...) })
			for range n {
				w.Int(1)
			}
			w.End()
		})
		if got != string(want) {
			t.Errorf("length %d: got %.40q", n, got)
		}
	}
}

func TestLargeReplyBecomesAnError(t *testing.T) {
	for _, format := range []Format{{}, {JSON: true}} {
		got := render(t, format, 200, func(w *Writer) {
			w.Name("all").Array()
			for range 1000 {
				w.String("0123456789")
			}
			if !w.Full() || len(w.Bytes()) > 300 {
				t.Errorf("holds %d bytes, Full is %v", len(w.Bytes()), w.Full())
			}
			w.End()
		})
		if !strings.Contains(got, "limit of 200 bytes") || strings.Contains(got, "0123") {
			t.Errorf("got %q", got)
		}
	}
}
