package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

var (
	errFenced = errors.New("another node has written to the log")
	errBehind = errors.New("JetStream does not show a message that it has accepted")
)

func (s *store) subjectOf(k kind) string {
	if k == kindSnapshot {
		return s.subject("log.snapshot") // so that the latest can be asked for
	}
	return s.subject("log.data")
}

// append publishes m directly after a mark, and returns the mark after m. It fails with errFenced if
// another message has that place. After any other error, m may or may not be in the stream.
func (s *store) append(ctx context.Context, after mark, m message) (mark, error) {
	m.previous = after.Checksum
	encoded := m.appendTo(make([]byte, 0, headSize+len(m.body)+checksumSize))
	err := s.retryWithTimeout(ctx, func(ctx context.Context) error {
		_, err := s.js.Publish(ctx, s.subjectOf(m.kind), encoded, jetstream.WithExpectLastSequence(after.Position))
		if !conflicts(err) {
			return err
		}
		// The place may be taken by an earlier attempt whose acknowledgement was lost.
		found, err := s.stream.GetMsg(ctx, after.Position+1)
		switch {
		case errors.Is(err, jetstream.ErrMsgNotFound):
			return errBehind
		case err == nil && !bytes.Equal(found.Data, encoded):
			return final{errFenced}
		}
		return err
	})
	if err != nil {
		return after, err
	}
	return after.after(encoded), nil
}

// A delivery is a message that has passed its checksum.
type delivery struct {
	message
	encoded []byte
}

// fetch returns some of the messages that directly follow a position, and whether more are known to
// follow those. The replica that answers may be behind. If its copy is damaged, the next try may
// reach another.
func (s *store) fetch(ctx context.Context, after uint64) (found []delivery, more bool, err error) {
	messages, more, err := s.read(ctx, s.streamName(), "", after)
	for i, next := range messages {
		d, err := deliver(next, after+uint64(i)+1)
		switch {
		case err == nil:
			found = append(found, d)
		case len(found) > 0:
			return found, true, nil // a lasting fault will be the first thing that the next fetch meets
		default:
			return nil, false, err
		}
	}
	return found, more, err
}

func deliver(next stored, want uint64) (delivery, error) {
	if next.position != want {
		return delivery{}, final{errTrimmed}
	}
	m, err := parseMessage(next.data)
	if err != nil {
		return delivery{}, fmt.Errorf("message %d of the stream: %w", next.position, err)
	}
	return delivery{m, next.data}, nil
}
