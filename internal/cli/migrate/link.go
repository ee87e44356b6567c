package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
)

// errRewritten means that the leader's log no longer begins with what has been read of it.
var errRewritten = errors.New("the log was rewritten")

// A link is one session with Tile38: a connection that streams the log, and another for questions.
type link struct {
	control *client
	stream  *client
	chunks  chan []byte // closed when the stream ends
	err     error       // why; read once chunks is closed
}

// openLink streams the log from the end of what has been read. id is the leader's, or empty at first.
func openLink(source Server, id *string, read *checksums) (_ *link, err error) {
	l := &link{chunks: make(chan []byte, 64)}
	if l.control, err = source.dial(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			l.control.close()
		}
	}()
	if err := identify(l.control, id); err != nil {
		return nil, err
	}
	if l.stream, err = source.dial(); err != nil {
		return nil, err
	}
	if err := l.start(read); err != nil {
		l.stream.close()
		return nil, err
	}
	go l.receive()
	return l, nil
}

// identify requires a Tile38 leader with the given id, and fills that in if it is empty.
func identify(leader *client, id *string) error {
	stats, err := leader.do("SERVER")
	switch found := stats.MapGet("id").String(); {
	case err != nil:
		return err
	case found == "" || !stats.MapGet("aof_size").Exists():
		return fmt.Errorf("%s is not Tile38", leader.addr)
	case stats.MapGet("following").Exists():
		return fmt.Errorf("%s is a follower: migrate from its leader, %s", leader.addr, stats.MapGet("following"))
	case *id != "" && *id != found:
		return fmt.Errorf("%s is now another server: its id was %s, and is %s", leader.addr, *id, found)
	default:
		*id = found
		return nil
	}
}

// start checks the log after it asks for the stream. A shrink before the check then fails it, and
// one after it closes the stream.
func (l *link) start(read *checksums) error {
	_, err := l.stream.do("AOF", decimal(read.size))
	switch refusal, _ := errors.AsType[Refusal](err); {
	case strings.Contains(string(refusal), "pos is too big"):
		return errRewritten
	case strings.Contains(string(refusal), "aof disabled"):
		return fmt.Errorf("%s runs with --appendonly no, so it has no log to follow", l.stream.addr)
	case err != nil:
		return err
	}
	same, err := read.match(l.control, 0)
	if err == nil && !same {
		return errRewritten
	}
	return err
}

func (l *link) receive() {
	defer close(l.chunks)
	l.chunks <- l.stream.unread
	_ = l.stream.conn.SetReadDeadline(time.Time{}) // the stream has no heartbeat; control notices a lost leader
	for buffer := make([]byte, readSize); l.err == nil; {
		n, err := l.stream.conn.Read(buffer)
		l.chunks <- bytes.Clone(buffer[:n])
		if err != nil {
			l.err = l.stream.failure(err)
		}
	}
}

func (l *link) logSize() (int64, error) {
	stats, err := l.control.do("SERVER")
	return stats.MapGet("aof_size").Int(), err
}

func (l *link) close() {
	l.control.close()
	l.stream.close()
	for range l.chunks {
	}
}
