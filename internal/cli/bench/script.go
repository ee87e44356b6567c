package bench

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/redcon"
)

// A script is commands that are encoded before the clock starts, as pipelines for each
// connection. Playing one allocates nothing, which leaves the CPU to a server on the same machine.
type script struct {
	depth, total int
	conns        [][]pipeline
}

type pipeline struct {
	wire     []byte
	commands int
}

func newScript(conns, depth int) *script {
	return &script{depth: depth, conns: make([][]pipeline, conns)}
}

// add appends a command. Commands about the same object keep their order.
func (s *script) add(object int, words ...string) {
	conn := &s.conns[object%len(s.conns)]
	if len(*conn) == 0 || (*conn)[len(*conn)-1].commands == s.depth {
		*conn = append(*conn, pipeline{})
	}
	last := &(*conn)[len(*conn)-1]
	last.wire = redcon.AppendArray(last.wire, len(words))
	for _, word := range words {
		last.wire = redcon.AppendBulkString(last.wire, word)
	}
	last.commands++
	s.total++
}

// play runs all of a script's connections at once, and returns the sum of the replies' digests.
func (t *trial) play(s *script) (answer int, err error) {
	sums, errs := make([]int, len(s.conns)), make([]error, len(s.conns))
	var players sync.WaitGroup
	for i, pipelines := range s.conns {
		players.Go(func() { sums[i], errs[i] = t.playConn(pipelines) })
	}
	players.Wait()
	for _, sum := range sums {
		answer += sum
	}
	return answer, cmp.Or(errs...)
}

// playConn reads every reply of a pipeline, even after a refusal, so that nothing is left in flight.
func (t *trial) playConn(pipelines []pipeline) (sum int, err error) {
	conn, err := t.server.dial(t.ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(replyTimeout)); err != nil {
		return 0, err
	}
	in := replies{in: bufio.NewReaderSize(conn, 64<<10)}
	for _, p := range pipelines {
		if _, err := conn.Write(p.wire); err != nil {
			return 0, err
		}
		if err := cmp.Or(in.read(p.commands), in.refusal, t.ctx.Err()); err != nil {
			return 0, err
		}
	}
	return in.digest, nil
}

// rate plays a script against the clock.
func (t *trial) rate(s *script) (outcome, error) {
	start := time.Now()
	answer, err := t.play(s)
	return outcome{[]float64{float64(s.total) / time.Since(start).Seconds()}, answer}, err
}

// stream plays n commands that need not be timed, a part at a time so as to hold few in memory.
func (t *trial) stream(n int, add func(s *script, i int)) error {
	const part = 100_000
	for from := 0; from < n; from += part {
		s := newScript(16, 64)
		for i := from; i < min(n, from+part); i++ {
			add(s, i)
		}
		if _, err := t.play(s); err != nil {
			return err
		}
	}
	return nil
}

// replies reads RESP2 and keeps only a digest: the sum of the integers and of the strings'
// bytes, which does not depend on their order.
type replies struct {
	in      *bufio.Reader
	digest  int
	refusal error // the first error reply
}

func (r *replies) read(count int) error {
	for ; count > 0; count-- {
		line, err := r.in.ReadSlice('\n')
		if err != nil {
			return err
		}
		kind, text := line[0], line[1:max(1, len(line)-2)]
		if kind == '-' && r.refusal == nil {
			r.refusal = errors.New(string(text))
		}
		if kind == '+' || kind == '-' {
			continue
		}
		switch n, err := strconv.Atoi(string(text)); {
		case err == nil && kind == ':':
			r.digest += n
		case err == nil && kind == '*':
			count += max(n, 0)
		case err == nil && kind == '$':
			if err := r.readString(n); err != nil {
				return err
			}
		default:
			return fmt.Errorf("not RESP2: %.40q", line)
		}
	}
	return nil
}

// readString takes a string no longer than the buffer, as the workloads' ids are.
func (r *replies) readString(length int) error {
	if length < 0 {
		return nil
	}
	body, err := r.in.Peek(length + len("\r\n"))
	if err != nil {
		return err
	}
	for _, b := range body {
		r.digest += int(b)
	}
	_, err = r.in.Discard(len(body))
	return err
}
