package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// One read brings at most this much.
const (
	readMessages = 4096
	readBytes    = 4 << 20
)

// A stored message is one of any stream.
type stored struct {
	position uint64
	data     []byte
}

// read returns some of a stream's messages after a position, and whether more are known to follow
// those. A subject, if given, selects them. The replica that answers may be behind.
func (s *store) read(ctx context.Context, stream, subject string, after uint64) (found []stored, more bool, err error) {
	replies, err := s.conn.SubscribeSync(s.conn.NewInbox())
	if err != nil {
		return nil, false, err
	}
	defer replies.Unsubscribe()         //nolint:errcheck // It fails only if the connection is closed.
	request, _ := json.Marshal(struct { // strings and integers cannot fail
		From     uint64 `json:"seq"`
		Subject  string `json:"next_by_subj,omitempty"`
		Messages int    `json:"batch"`
		Bytes    int    `json:"max_bytes"`
	}{after + 1, subject, readMessages, readBytes})
	if err := s.conn.PublishRequest(jetstream.DefaultAPIPrefix+"DIRECT.GET."+stream, replies.Subject, request); err != nil {
		return nil, false, err
	}
	for previous := uint64(0); ; {
		reply, err := replies.NextMsgWithContext(ctx)
		var m stored
		if err == nil {
			if status := reply.Header.Get("Status"); status == "204" || status == "404" {
				return found, status == "204" && reply.Header.Get("Nats-Num-Pending") != "0", nil
			}
			m, err = parseReply(reply, previous)
		}
		switch {
		case err == nil:
			found, previous = append(found, m), m.position
		case len(found) > 0:
			return found, true, nil // a lasting fault will be the first thing that the next read meets
		default:
			return nil, false, err
		}
	}
}

// parseReply takes the position of the reply before it, or 0, since NATS drops replies when a connection breaks.
func parseReply(reply *nats.Msg, previous uint64) (stored, error) {
	position, err := strconv.ParseUint(reply.Header.Get(jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return stored{}, fmt.Errorf("JetStream refuses to read the stream: %s", reply.Header.Get("Description"))
	}
	if reply.Header.Get(jetstream.LastSequenceHeader) != strconv.FormatUint(previous, 10) {
		return stored{}, fmt.Errorf("NATS dropped the reply before message %d", position)
	}
	return stored{position, reply.Data}, nil
}
