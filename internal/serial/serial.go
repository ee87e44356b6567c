// Package serial spells the ids of events and jobs.
//
// An id joins a number, which rises in log order, to a random part drawn at each start of the
// server. The random part keeps ids unique when the numbers begin again: after a restore, or a
// restart with memory storage. Ids contain no dot, which Standard Webhooks uses as a separator.
package serial

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	eventPrefix = "evt_"
	jobPrefix   = "job_"
)

// An ID identifies an event or a job.
type ID struct {
	Start  uint64
	Number uint64
}

// NewStart draws the random part for one start of the server.
func NewStart() uint64 { return rand.Uint64() }

// AppendEvent appends the id as an event's, such as evt_00c0ffee00c0ffee_42.
func (id ID) AppendEvent(dst []byte) []byte { return id.append(dst, eventPrefix) }

// AppendJob appends the id as a job's, such as job_00c0ffee00c0ffee_42.
func (id ID) AppendJob(dst []byte) []byte { return id.append(dst, jobPrefix) }

// Event returns the id as an event's.
func (id ID) Event() string { return string(id.AppendEvent(nil)) }

// Job returns the id as a job's.
func (id ID) Job() string { return string(id.AppendJob(nil)) }

func (id ID) append(dst []byte, prefix string) []byte {
	var start [8]byte
	binary.BigEndian.PutUint64(start[:], id.Start)
	dst = hex.AppendEncode(append(dst, prefix...), start[:])
	return strconv.AppendUint(append(dst, '_'), id.Number, 10)
}

// ParseJob reads what Job wrote.
func ParseJob(text string) (ID, bool) {
	startText, numberText, _ := strings.Cut(strings.TrimPrefix(text, jobPrefix), "_")
	start, _ := strconv.ParseUint(startText, 16, 64)
	number, _ := strconv.ParseUint(numberText, 10, 64)
	id := ID{start, number}
	return id, id.Job() == text
}
