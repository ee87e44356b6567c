package cluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A piece is an ordinary object of the Object Store: chunks on a subject of their own, then a
// description that names that subject. The client library's ways to move one are unfit for a log:
//
//   - Put does not wait between chunks, and sends them all from one buffer. If it has to repeat one,
//     as it does during an election, it sends the wrong bytes and still reports success.
//   - Get needs a consumer, which NATS may place on a server that has died.

// pieceSize bounds what has to be sent again after a NATS server fails.
const pieceSize = 2 << 20

func (s *store) chunkSubject(id string) string { return "$O." + s.bucketName() + ".C." + id }

// putPiece stores an object. What failed attempts leave goes with a later trim.
func (s *store) putPiece(ctx context.Context, name string, piece []byte) error {
	const each = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, each+s.config.Timeout)
	defer cancel()
	digest := sha256.New()
	digest.Write(piece)
	chunkSize := min(s.partSize(), pieceSize/8) // small enough not to hold up the log and the leader lease
	return s.retry(ctx, each, func(ctx context.Context) error {
		info := jetstream.ObjectInfo{
			ObjectMeta: jetstream.ObjectMeta{Name: name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(chunkSize)}},
			Bucket:     s.bucketName(), NUID: rand.Text(), Size: uint64(len(piece)), Digest: jetstream.GetObjectDigestValue(digest),
		}
		for chunk := range slices.Chunk(piece, chunkSize) {
			if _, err := s.js.Publish(ctx, s.chunkSubject(info.NUID), chunk); err != nil {
				return err
			}
			info.Chunks++
		}
		// The description follows all the chunks. Then one that arrives late, from an attempt that timed
		// out, still describes a whole object.
		return s.describe(ctx, &info)
	})
}

func (s *store) describe(ctx context.Context, info *jetstream.ObjectInfo) (err error) {
	m := nats.NewMsg("$O." + s.bucketName() + ".M." + base64.URLEncoding.EncodeToString([]byte(info.Name)))
	m.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	if m.Data, err = json.Marshal(info); err == nil {
		_, err = s.js.PublishMsg(ctx, m)
	}
	return err
}

// getPiece fetches an object of a known size. Its content is left to the snapshot's own checksums.
func (s *store) getPiece(ctx context.Context, name string, size int) ([]byte, error) {
	var info *jetstream.ObjectInfo
	err := s.retryWithTimeout(ctx, func(ctx context.Context) (err error) {
		if info, err = s.objects.GetInfo(ctx, name); errors.Is(err, jetstream.ErrObjectNotFound) {
			return fmt.Errorf("object %s is missing", name)
		}
		return err
	})
	piece := make([]byte, 0, size)
	for after := uint64(0); err == nil && len(piece) < size; {
		err = s.retryWithTimeout(ctx, func(ctx context.Context) error {
			chunks, _, err := s.read(ctx, s.objectStreamName(), s.chunkSubject(info.NUID), after)
			if err == nil && len(chunks) == 0 {
				return fmt.Errorf("object %s lacks chunks", name)
			}
			for _, chunk := range chunks {
				piece, after = append(piece, chunk.data...), chunk.position
			}
			return err
		})
	}
	if err == nil && len(piece) != size {
		err = fmt.Errorf("object %s has the wrong size", name)
	}
	return piece, err
}
