package cluster

import (
	"bytes"
	"crypto/rand"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"latlng/internal/storage/logfile"
	"latlng/tests/natstest"
)

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.Read(b) // it never fails
	return b
}

func interruptedUpload(t *testing.T, _ *natstest.Servers, config Config) {
	leader := join(t, config).awaitLead()
	state := noise(pieceSize / 3)
	c, err := leader.Compact()
	must(t, err)
	c.Seal()
	must(t, c.Write(state))

	// As during an election in NATS, nothing takes the first chunks that are sent.
	subjects := leader.store.objectStream.CachedInfo().Config.Subjects
	reconfigure(t, leader, leader.objectStreamName(), func(c *jetstream.StreamConfig) { c.Subjects = subjects[1:] })
	before, committed := leader.conn.Stats().OutBytes, make(chan error, 1)
	go func() { committed <- c.Commit() }()
	leader.await("chunks to be sent", func() bool { return leader.conn.Stats().OutBytes > before+uint64(len(state)) })
	reconfigure(t, leader, leader.objectStreamName(), func(c *jetstream.StreamConfig) { c.Subjects = subjects })

	must(t, <-committed)
	join(t, config).awaitBatches(string(state))
}

// NATS can place a consumer on a server that has died, and makes none while it elects its own leader.
func noConsumer(t *testing.T, _ *natstest.Servers, config Config) {
	leader := join(t, config).awaitLead()
	leader.compactTo("state")
	reconfigure(t, leader, leader.objectStreamName(), func(c *jetstream.StreamConfig) { c.MaxConsumers = 1 })
	_, err := leader.store.objectStream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "the-only-one"})
	must(t, err)
	join(t, config).awaitBatches("state")
}

func ordinaryObjects(t *testing.T, _ *natstest.Servers, config Config) {
	leader := join(t, config).awaitLead()
	state := noise(pieceSize + 1)
	leader.compactTo(string(state))
	var joined []byte
	for n := range int64(2) {
		piece, err := leader.store.objects.GetBytes(t.Context(), leader.oldestNeeded().piece(n))
		must(t, err)
		joined = append(joined, piece...)
	}
	backup, err := logfile.NewReader("joined", bytes.NewReader(joined), int64(len(joined)))
	must(t, err)
	var got []byte
	must(t, backup.Read(func(_ uint64, batch []byte) error {
		got = append(got, batch...)
		return nil
	}))
	if !bytes.Equal(got, state) {
		t.Errorf("the pieces join to a backup of %d other bytes", len(got))
	}
}
