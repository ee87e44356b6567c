package server

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"latlng/internal/storage/vfs/crashfs"
	"latlng/tests/harness"
)

// An operation is one command on an object, whose value is "" while it does not exist.
type operation struct {
	verb, key, value string
}

// unknown is the reply to a command that a power cut left unanswered.
const unknown = "unknown"

const appendScript = `local v = (redis.call('GET', KEYS[1], 'a') or '') .. ARGV[1]
redis.call('SET', KEYS[1], 'a', 'STRING', v) return v`

func (a operation) words() []any {
	switch a.verb {
	case "set":
		return []any{"SET", a.key, "a", "STRING", a.value}
	case "create":
		return []any{"SET", a.key, "a", "NX", "STRING", a.value}
	case "append":
		return []any{"EVAL", appendScript, 1, a.key, a.value}
	case "delete":
		return []any{"DEL", a.key, "a"}
	case "count":
		return []any{"SCAN", a.key, "COUNT"}
	}
	return []any{"GET", a.key, "a"}
}

// apply is the model: the reply, with nil as "", and the next value.
func (a operation) apply(value string) (reply, next string) {
	count := strconv.Itoa(min(len(value), 1))
	switch {
	case a.verb == "set", a.verb == "create" && value == "":
		return "OK", a.value
	case a.verb == "create":
		return "", value
	case a.verb == "append":
		return value + a.value, value + a.value
	case a.verb == "delete":
		return count, ""
	case a.verb == "count":
		return count, value
	}
	return value, value
}

// An unanswered command ends with its server, and may or may not have had its effect.
var objectModel = (&porcupine.NondeterministicModel{
	Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
		for _, key := range keys {
			parts = append(parts, slices.DeleteFunc(slices.Clone(history), func(op porcupine.Operation) bool { return op.Input.(operation).key != key }))
		}
		return parts
	},
	Init: func() []any { return []any{""} },
	Step: func(state, input, output any) []any {
		switch reply, next := input.(operation).apply(state.(string)); output {
		case unknown:
			return []any{state, next}
		case reply:
			return []any{next}
		}
		return nil
	},
}).ToModel()

var (
	keys  = []string{"red", "green"}
	verbs = []string{"set", "create", "append", "delete", "get", "get", "count"}
)

// A history is what clients saw, timed by a counter that they share.
type history struct {
	dir, fsync string
	clock      atomic.Int64

	mu  sync.Mutex
	ops []porcupine.Operation
}

// drive sends random commands until the server fails.
func (h *history) drive(t *testing.T, c *harness.Client, random *rand.Rand) {
	for reply := ""; reply != unknown; {
		call := h.clock.Add(1)
		a := operation{verbs[random.IntN(len(verbs))], keys[random.IntN(len(keys))], fmt.Sprint(call, ";")}
		answer, err := c.Try(a.words()...)
		end := h.clock.Add(1)
		if refusal, ok := errors.AsType[harness.Error](err); ok && !strings.Contains(string(refusal), crashfs.ErrDown.Error()) {
			t.Errorf("%v: %v", a, err)
		}
		switch reply = ""; {
		case err != nil:
			reply, end = unknown, math.MaxInt64
		case answer != nil:
			reply = fmt.Sprint(answer)
		}
		h.mu.Lock()
		h.ops = append(h.ops, porcupine.Operation{Input: a, Output: reply, Call: call, Return: end})
		h.mu.Unlock()
	}
}

// live runs a server and its clients until a power cut, and returns the disk as that leaves it.
func (h *history) live(t *testing.T, disk *crashfs.FS, seed uint64) *crashfs.FS {
	const clients = 5
	s := startOn(t, disk, "--admin-listen=", "--dir", h.dir, "--fsync", h.fsync)
	var running sync.WaitGroup
	conns := make([]*harness.Client, clients)
	for i := range conns {
		conns[i] = harness.Dial(t, s.Addr(), nil)
	}
	disk.StopAt(disk.Ops() + 40 + int(seed))
	for i, c := range conns {
		running.Go(func() { h.drive(t, c, rand.New(rand.NewPCG(seed, uint64(i)))) })
	}
	<-s.Failed()
	_ = s.Close() // it reports the power cut
	running.Wait()
	for i := range h.ops {
		h.ops[i].Return = min(h.ops[i].Return, h.clock.Load())
	}
	return disk.Crash()
}

func TestHistoriesAreLinearizableAcrossPowerCuts(t *testing.T) {
	const lives = 20
	h := history{dir: t.TempDir(), fsync: "always"}
	for disk, seed := crashfs.New(1), uint64(0); seed < lives; seed++ {
		disk = h.live(t, disk, seed)
	}
	if len(h.ops) < 20*lives || !porcupine.CheckOperations(objectModel, h.ops) {
		t.Errorf("a history of %d commands is too short, or is not linearizable", len(h.ops))
	}
}

// With everysec a power cut loses acknowledged writes, which shows that the check can fail.
func TestTheCheckerNoticesALostWrite(t *testing.T) {
	h := history{dir: t.TempDir(), fsync: "everysec"}
	for disk, seed := crashfs.New(1), uint64(0); porcupine.CheckOperations(objectModel, h.ops); seed++ {
		if seed == 50 {
			t.Fatal("the history is linearizable though replies never waited for a sync")
		}
		disk = h.live(t, disk, seed)
	}
}
