package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"latlng/internal/storage/logfile"
)

// A snapshot describes a backup in the Object Store. It counts once a message in the stream holds
// this description, so a deposed leader cannot commit one. The zero value is the empty database.
type snapshot struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// PieceSize is that of each object but the last.
	PieceSize int64  `json:"piece_size"`
	Seq       uint64 `json:"seq"` // the last batch that it covers
	// From is between groups, and no batch after Seq comes before it.
	From mark `json:"from"`
	// ObjectsFrom is a position in the Object Store's stream that comes before all of its pieces.
	ObjectsFrom uint64 `json:"objects_from"`
}

func (s snapshot) piece(n int64) string { return fmt.Sprintf("%s.%06d", s.Name, n) }

func (s snapshot) message(epoch, base uint64) message {
	body, _ := json.Marshal(s) // strings and integers cannot fail
	return message{kind: kindSnapshot, epoch: epoch, base: base, body: body}
}

// latestSnapshot may be out of date, in which case reading on from it may meet errTrimmed.
func (s *store) latestSnapshot(ctx context.Context) (latest snapshot, err error) {
	found, err := s.stream.GetLastMsgForSubject(ctx, s.subjectOf(kindSnapshot))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return snapshot{}, nil
	} else if err != nil {
		return snapshot{}, err
	}
	m, err := parseMessage(found.Data)
	if err != nil {
		return snapshot{}, fmt.Errorf("message %d of the stream: %w", found.Sequence, err)
	}
	return latest, json.Unmarshal(m.body, &latest)
}

// An upload writes a snapshot's bytes to the Object Store.
type upload struct {
	snapshot // as much of it as has been sent
	ctx      context.Context
	store    *store
	unsent   bytes.Buffer
}

func (s *store) newUpload(ctx context.Context) (*upload, error) {
	u := &upload{ctx: ctx, store: s, snapshot: snapshot{Name: "snapshot-" + rand.Text(), PieceSize: pieceSize}}
	return u, s.retryWithTimeout(ctx, func(ctx context.Context) error {
		info, err := s.objectStream.Info(ctx)
		if err == nil {
			u.ObjectsFrom = info.State.LastSeq
		}
		return err
	})
}

func (u *upload) Write(p []byte) (int, error) {
	u.unsent.Write(p)
	return len(p), u.send(pieceSize)
}

// finish sends the last piece.
func (u *upload) finish() error { return u.send(1) }

func (u *upload) send(atLeast int) error {
	for u.unsent.Len() >= atLeast {
		name, piece := u.piece(u.Size/pieceSize), u.unsent.Next(pieceSize)
		if err := u.store.putPiece(u.ctx, name, piece); err != nil {
			return fmt.Errorf("store %s: %w", name, err)
		}
		u.Size += int64(len(piece))
	}
	return nil
}

// discard frees the space of an upload that will never be committed. What it misses goes with the next trim.
func (u *upload) discard() {
	ctx, cancel := context.WithTimeout(u.ctx, u.store.config.Timeout)
	defer cancel()
	for n := int64(0); n*pieceSize < u.Size; n++ {
		if u.store.objects.Delete(ctx, u.piece(n)) != nil {
			return
		}
	}
}

// A download reads a snapshot's bytes from the Object Store.
type download struct {
	snapshot
	ctx   context.Context
	store *store
	// held keeps the last two pieces, by parity, since reads overlap a little.
	held [2]struct {
		n     int64
		bytes []byte
	}
}

func (d *download) ReadAt(p []byte, offset int64) (read int, err error) {
	for read < len(p) {
		at := offset + int64(read)
		piece, err := d.load(at / d.PieceSize)
		if err != nil {
			return read, err
		}
		read += copy(p[read:], piece[at%d.PieceSize:])
	}
	return read, nil
}

func (d *download) load(n int64) ([]byte, error) {
	held := &d.held[n%2]
	if held.bytes != nil && held.n == n {
		return held.bytes, nil
	}
	piece, err := d.store.getPiece(d.ctx, d.piece(n), int(min(d.PieceSize, d.Size-n*d.PieceSize)))
	if err == nil {
		held.n, held.bytes = n, piece
	}
	return piece, err
}

// readSnapshot visits a snapshot's batches, and checks them as it would a backup's.
func (s *store) readSnapshot(ctx context.Context, from snapshot, visit logfile.Visit) error {
	if from.Size == 0 {
		return nil
	}
	r, err := logfile.NewReader(from.Name, &download{snapshot: from, ctx: ctx, store: s}, from.Size)
	if err != nil {
		return err
	}
	return r.Read(visit)
}

// trim removes what a committed snapshot replaces. That stays safe however late it happens, and
// whoever leads by then, since every later snapshot lies beyond both positions.
func (s *store) trim(ctx context.Context, behind snapshot) error {
	purge := func(stream jetstream.Stream, through uint64) error {
		if through == 0 {
			return nil
		}
		return s.retryWithTimeout(ctx, func(ctx context.Context) error { return stream.Purge(ctx, jetstream.WithPurgeSequence(through+1)) })
	}
	return errors.Join(purge(s.stream, behind.From.Position), purge(s.objectStream, behind.ObjectsFrom))
}
