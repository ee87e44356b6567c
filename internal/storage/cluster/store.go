package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// A store is what a cluster keeps in JetStream.
type store struct {
	*Cluster
	stream  jetstream.Stream
	leases  jetstream.KeyValue
	objects jetstream.ObjectStore
	// objectStream is the stream beneath objects. Trimming it also removes what failed uploads left.
	objectStream jetstream.Stream
}

func (c *Cluster) streamName() string { return "LATLNG_" + c.config.Name }
func (c *Cluster) bucketName() string { return "latlng-" + c.config.Name }

// The streams beneath the two buckets.
func (c *Cluster) leaseStreamName() string  { return "KV_" + c.bucketName() }
func (c *Cluster) objectStreamName() string { return "OBJ_" + c.bucketName() }

// provision finds the store, creating what is missing, and tries until ctx ends. It leaves what exists
// as it is, so that operators can place it and limit its size.
func (c *Cluster) provision(ctx context.Context) (*store, error) {
	c.provisioning.Lock()
	defer c.provisioning.Unlock()
	if err := c.retry(ctx, attemptTimeout, c.checkServer); err != nil {
		return nil, err
	}
	if c.store != nil {
		return c.store, nil
	}
	s := &store{Cluster: c}
	for _, open := range []func(context.Context) error{s.openStream, s.openLeases, s.openObjects} {
		if err := c.retry(ctx, 2*attemptTimeout, open); err != nil {
			return nil, err
		}
	}
	c.store = s
	return s, nil
}

// The oldest NATS with batched direct gets. An older one accepts writes that no node can read back.
const oldestMajor, oldestMinor = 2, 11

func (c *Cluster) checkServer(context.Context) error {
	version := c.conn.ConnectedServerVersion()
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return fmt.Errorf("NATS gives its version as %q", version)
	}
	if major < oldestMajor || major == oldestMajor && minor < oldestMinor {
		return fmt.Errorf("NATS %s at %s is too old: latlng needs %d.%d or later", version, c.conn.ConnectedAddr(), oldestMajor, oldestMinor)
	}
	return nil
}

func (s *store) openStream(ctx context.Context) (err error) {
	if s.stream, err = s.js.Stream(ctx, s.streamName()); errors.Is(err, jetstream.ErrStreamNotFound) {
		s.stream, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: s.streamName(), Subjects: []string{s.subject("log.*")}, Replicas: s.config.Replicas,
			Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew, DenyDelete: true, AllowDirect: true,
		})
	}
	if err != nil {
		return err
	}
	return s.check(s.stream, keepsAll)
}

func (s *store) openLeases(ctx context.Context) (err error) {
	if s.leases, err = s.js.KeyValue(ctx, s.bucketName()); errors.Is(err, jetstream.ErrBucketNotFound) {
		s.leases, err = s.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: s.bucketName(), Replicas: s.config.Replicas})
	}
	if err != nil {
		return err
	}
	beneath, err := s.js.Stream(ctx, s.leaseStreamName())
	if err != nil {
		return err
	}
	return s.check(beneath, keepsLatest)
}

func (s *store) openObjects(ctx context.Context) (err error) {
	if s.objects, err = s.js.ObjectStore(ctx, s.bucketName()); errors.Is(err, jetstream.ErrBucketNotFound) {
		s.objects, err = s.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: s.bucketName(), Replicas: s.config.Replicas})
	}
	if err != nil {
		return err
	}
	if s.objectStream, err = s.js.Stream(ctx, s.objectStreamName()); err != nil {
		return err
	}
	return s.check(s.objectStream, keepsAll)
}

// A keeping says which of a subject's messages a stream has to keep.
type keeping bool

const (
	keepsAll    keeping = true
	keepsLatest keeping = false
)

// check refuses a stream that could lose what it has acknowledged, or would refuse what nodes ask of it.
func (s *store) check(stream jetstream.Stream, k keeping) error {
	found := stream.CachedInfo().Config
	if fault := unfit(found, k); fault != "" {
		return fmt.Errorf("stream %s is unfit: %s", found.Name, fault)
	}
	if found.Replicas != s.config.Replicas {
		s.config.Logger.Warn("a stream keeps the number of replicas that it has", "stream", found.Name, "has", found.Replicas, "setting", s.config.Replicas)
	}
	return nil
}

func unfit(c jetstream.StreamConfig, k keeping) string {
	switch {
	case c.Storage != jetstream.FileStorage:
		return "its storage is not file"
	case c.PersistMode == jetstream.AsyncPersistMode:
		return "it acknowledges messages before it writes them"
	case c.Retention != jetstream.LimitsPolicy || c.Discard != jetstream.DiscardNew || c.MaxAge > 0 || k == keepsAll && c.MaxMsgsPerSubject > 0:
		return "it would discard old messages"
	case !c.AllowDirect:
		return "it does not allow direct gets"
	case c.MaxMsgSize > 0:
		return "it has a max_msg_size"
	case k == keepsAll && c.DenyPurge:
		return "it has deny_purge, so it could never be trimmed"
	}
	return ""
}

// partSize is the most that a message's body may hold. It leaves room for our head and for NATS's headers.
func (s *store) partSize() int { return int(min(s.conn.MaxPayload(), 1<<20)) - 512 }

// conflicts reports whether a conditional write was refused for its condition.
func conflicts(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence ||
		refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}
