package migrate

import (
	"bytes"

	"github.com/tidwall/redcon"
)

// publishStart begins each message that Tile38 mixes into its stream.
var publishStart = []byte("*3\r\n$7\r\nPUBLISH\r\n")

// A splitter recovers the commands of Tile38's log from its replication stream.
//
// The stream is the log's bytes, with a PUBLISH for each channel message written in wherever the
// sender happens to be, often in the middle of a command. Reconnecting at each would never get through
// the log of a busy server, so they are cut out. A stored value may hold the very same bytes, so
// inside a command the leader is asked what its log has there.
type splitter struct {
	// inLog reports whether the leader's log has text at an offset.
	inLog func(offset int64, text []byte) (bool, error)
	// offset is the place in the log after the last whole command.
	offset int64

	wire    []byte // received, and not yet known to be log or message
	log     []byte // the start of the command at offset
	framer  framer // of log
	notLog  int64  // the last offset of which inLog said no; messages often come in runs
	words   [][]byte
	deliver func(raw []byte, words [][]byte)
}

// newSplitter calls deliver with each command, whose memory is reused afterwards.
func newSplitter(offset int64, inLog func(int64, []byte) (bool, error), deliver func(raw []byte, words [][]byte)) *splitter {
	return &splitter{inLog: inLog, offset: offset, deliver: deliver, framer: framer{commands: true}, notLog: -1}
}

// feed takes the next bytes of the stream. After an error, only offset is of use.
func (s *splitter) feed(data []byte) error {
	s.wire = append(s.wire, data...)
	rest := s.wire
	for known := 0; ; { // known leading bytes of rest are the log's
		n := known + beforeMessage(rest[known:])
		if err := s.extend(rest[:n]); err != nil {
			return err
		}
		if rest, known = rest[n:], 0; len(rest) == 0 {
			break
		}
		switch stored, err := s.isStored(rest[:min(len(rest), len(publishStart))]); {
		case err != nil:
			return err
		case stored:
			known = 1
			continue
		}
		message := framer{commands: true}
		size, err := message.next(rest)
		if err != nil {
			return err
		}
		if size == 0 {
			break
		}
		rest = rest[size:]
	}
	s.wire = append(s.wire[:0], rest...)
	return nil
}

// beforeMessage counts the bytes before the first place at which a message may begin.
func beforeMessage(data []byte) int {
	if i := bytes.Index(data, publishStart); i >= 0 {
		return i
	}
	i := max(0, len(data)-len(publishStart))
	for !bytes.HasPrefix(publishStart, data[i:]) {
		i++
	}
	return i
}

// isStored reports whether what looks like the start of a message belongs to the unfinished command.
func (s *splitter) isStored(text []byte) (bool, error) {
	at := s.offset + int64(len(s.log))
	if len(s.log) == 0 || at == s.notLog {
		return false, nil
	}
	stored, err := s.inLog(at, text)
	if !stored {
		s.notLog = at
	}
	return stored, err
}

// extend adds bytes of the log, and delivers the commands that they complete.
func (s *splitter) extend(data []byte) error {
	s.log = append(s.log, data...)
	rest := s.log
	for {
		size, err := s.framer.next(rest)
		if err != nil {
			return err
		}
		if size == 0 {
			break
		}
		if _, s.words, _, _, err = redcon.ReadNextCommand(rest[:size], s.words[:0]); err != nil {
			return errMalformed
		}
		s.deliver(rest[:size], s.words)
		s.offset += int64(size)
		rest = rest[size:]
	}
	if len(rest) < len(s.log) {
		s.log = append(s.log[:0], rest...)
	}
	return nil
}
