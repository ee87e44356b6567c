package tests

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// A conversation is one line of a file in testdata/cases. It starts on an empty server.
type conversation struct {
	Name  string
	Steps []exchange
}

// An exchange is a command, a pause or both, and what must follow. A member that is absent is not checked.
type exchange struct {
	SleepMS   int             `json:"sleep_ms"` // lets a deadline pass
	Cmd       []any           // the words of the command
	Want      json.RawMessage // the RESP reply
	JSON      json.RawMessage // the reply after OUTPUT json, which may have more members
	Error     json.RawMessage // true, or part of the error reply
	Events    []string        // the channel messages, each as "channel command detect id"
	Unordered bool            // arrays and events may come in any order
}

func TestCases(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/cases/*.jsonl")
	if len(files) == 0 {
		t.Fatal("no case files")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			var c conversation
			if err := json.Unmarshal([]byte(line), &c); err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			t.Run(strings.TrimSuffix(filepath.Base(file), ".jsonl")+"/"+c.Name, c.run)
		}
	}
}

func (c conversation) run(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	client, listener := server.Dial(), server.Dial()
	listening := slices.ContainsFunc(c.Steps, func(e exchange) bool { return e.Events != nil })
	if listening {
		listener.Do("PSUBSCRIBE", "*")
	}
	for i, e := range c.Steps {
		time.Sleep(time.Duration(e.SleepMS) * time.Millisecond)
		var err error
		if e.Cmd != nil {
			err = e.judgeReply(client.Try(e.Cmd...))
		}
		if err == nil && listening {
			err = e.judgeEvents(listener)
		}
		if err != nil {
			t.Fatalf("step %d, %.300s: %v", i+1, fmt.Sprint(e.Cmd), err)
		}
	}
}

func (e exchange) judgeReply(reply any, err error) error {
	refusal, refused := errors.AsType[harness.Error](err)
	switch {
	case err != nil && !refused:
		return err
	case e.Error != nil:
		if !refused || !strings.Contains(string(refusal), gjson.ParseBytes(e.Error).Str) {
			return fmt.Errorf("got %v (error %q), want error %s", reply, string(refusal), e.Error)
		}
		return nil
	case e.Want == nil && e.JSON == nil:
		return nil
	case refused:
		return refusal
	}
	got, _ := json.Marshal(reply)
	want := e.Want
	if e.JSON != nil {
		got, want = []byte(fmt.Sprint(reply)), e.JSON
	}
	if !json.Valid(got) || !e.agree(gjson.ParseBytes(got), gjson.ParseBytes(want)) {
		return fmt.Errorf("\n got %.1000s\nwant %.1000s", got, want)
	}
	return nil
}

// agree compares a reply with the wanted one. Fractions, as numbers or as text, may differ in their last digits.
func (e exchange) agree(got, want gjson.Result) bool {
	switch {
	case got.Type != want.Type || got.IsArray() != want.IsArray():
		return false
	case want.IsArray():
		return e.agreeItems(got.Array(), want.Array())
	case want.IsObject():
		members := got.Map()
		for name, wanted := range want.Map() {
			if member, ok := members[name]; !ok || !e.agree(member, wanted) {
				return false
			}
		}
		return true
	case got.String() == want.String():
		return true
	}
	a, errA := strconv.ParseFloat(got.String(), 64)
	b, errB := strconv.ParseFloat(want.String(), 64)
	numeric := errA == nil && errB == nil && (want.Type == gjson.Number || b != math.Trunc(b))
	return numeric && math.Abs(a-b) <= math.Abs(b)/1e9
}

func (e exchange) agreeItems(got, want []gjson.Result) bool {
	if !e.Unordered {
		return slices.EqualFunc(got, want, e.agree)
	}
	for _, item := range got {
		i := slices.IndexFunc(want, func(wanted gjson.Result) bool { return e.agree(item, wanted) })
		if i < 0 {
			return false
		}
		want = slices.Delete(want, i, i+1)
	}
	return len(want) == 0
}

// judgeEvents waits for as many messages as are wanted, then takes whatever else precedes the answer to a PING.
// A write's messages are queued before its reply, so none of them can come after that answer.
func (e exchange) judgeEvents(listener *harness.Client) error {
	var got []string
	for {
		if len(got) == len(e.Events) {
			listener.Send("PING")
		}
		reply, err := listener.TryReceive()
		if err != nil {
			return fmt.Errorf("got events %q, want %q: %w", got, e.Events, err)
		}
		parts := reply.([]any)
		if parts[0] == "pong" {
			break
		}
		words := []string{parts[2].(string)}
		for _, member := range gjson.GetMany(parts[3].(string), "command", "detect", "id") {
			words = append(words, cmp.Or(member.Str, "-"))
		}
		got = append(got, strings.Join(words, " "))
	}
	if e.Unordered {
		slices.Sort(got)
		slices.Sort(e.Events)
	}
	if e.Events != nil && !slices.Equal(got, e.Events) {
		return fmt.Errorf("got events %q, want %q", got, e.Events)
	}
	return nil
}
