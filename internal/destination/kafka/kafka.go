// Package kafka produces events to a Kafka topic, and waits for all in-sync replicas.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"math"
	"net"
	"os"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"latlng/internal/destination"
)

const userVariable, passwordVariable = "KAFKA_USERNAME", "KAFKA_PASSWORD"

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

type broker struct {
	address, topic string
	tls            *destination.TLS

	sasl, sha256, sha512 bool
	user, password       string // without them, SASL uses the environment's
}

// Parse reads kafka://[user:password@]host[:port]/topic.
func Parse(u *destination.URL) destination.Broker {
	b := &broker{address: u.Address("9092"), topic: u.Segments()[0]}
	if !legalTopic.MatchString(b.topic) {
		u.Refuse("the path must be a topic, of letters, digits, '.', '_' and '-'")
	}
	b.user, b.password = u.Login()
	isSet := func(name string) bool { return u.Text(name, "") != "" && u.Bool(name, false) } // as in Tile38
	auth := u.Text("auth", "")
	b.sasl, b.sha256, b.sha512 = auth == "sasl" || u.User != nil, isSet("sha256"), isSet("sha512")
	b.tls = u.TLS(isSet("ssl") || auth == "tls", "cert", "key")
	switch {
	case auth != "" && auth != "none" && auth != "sasl" && auth != "tls":
		u.Refuse("the option 'auth' must be none, sasl or tls")
	case auth == "tls" && b.tls.Cert == "":
		u.Refuse("auth=tls needs the options 'cert' and 'key'")
	case u.User != nil && (b.user == "" || b.password == "" || auth == "none"):
		u.Refuse("a login needs both a user and a password, and no auth=none")
	case b.sasl && u.User == nil:
		u.NeedsAdmin("the server's " + userVariable + ": write kafka://user:password@host/topic")
	}
	return b
}

func (b *broker) Address() string { return b.address }

func (b *broker) Limits() destination.Limits {
	return destination.Limits{Messages: 512, Bytes: 1 << 20}
}

// partition chooses as the Sarama client does, and so Tile38: a hook that moves here keeps each
// object on its partition.
var partition = kgo.SaramaCompatHasher(func(key []byte) uint32 {
	h := fnv.New32a()
	h.Write(key)
	return h.Sum32()
})

// retryPause is between the client's few tries, which are for finding a partition's new leader.
const retryPause = 100 * time.Millisecond

// maxReply holds the metadata of a topic with some 20,000 partitions. The client may allocate a hundred
// times a reply's size, since it believes an array that claims an element for each byte that is left.
const maxReply = 1 << 20

func (b *broker) Connect(link *destination.Link) (destination.Conn, error) {
	c := &conn{link: link}
	options := []kgo.Opt{
		kgo.SeedBrokers(b.address), kgo.ClientID("latlng"), kgo.WithContext(link.Context()), kgo.DisableClientMetrics(),
		kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) {
			socket, err := link.Open(ctx, address, b.tls)
			c.lastDial.Store(&err)
			return socket, err
		}),
		kgo.BrokerMaxReadBytes(maxReply), kgo.FetchMaxBytes(maxReply), // nothing is fetched, but the two must agree
		kgo.DefaultProduceTopic(b.topic), kgo.AllowAutoTopicCreation(), kgo.RecordPartitioner(kgo.StickyKeyPartitioner(partition)),
		kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MaxBufferedRecords(math.MaxInt32), // the outbox bounds them
		kgo.RequestRetries(1), kgo.RecordRetries(3), kgo.MetadataMinAge(retryPause),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }),
		// The client may then fail a record that is still on its way. It goes on under a new producer
		// epoch, so the broker refuses that record if it arrives behind a later one.
		kgo.AllowIdempotentProduceCancellation(),
	}
	if b.sasl {
		mechanism, err := b.mechanism()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	var err error
	if c.client, err = kgo.NewClient(options...); err != nil {
		return nil, err
	}
	if err := c.client.Ping(link.Context()); err != nil {
		c.client.Close()
		return nil, err
	}
	return c, nil
}

func (b *broker) mechanism() (sasl.Mechanism, error) {
	user, password := b.user, b.password
	if user == "" {
		user, password = os.Getenv(userVariable), os.Getenv(passwordVariable)
	}
	switch {
	case user == "" || password == "":
		return nil, errors.New("auth=sasl needs a login in the URL, or in " + userVariable + " and " + passwordVariable)
	case b.sha512:
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	case b.sha256:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
}

type conn struct {
	link   *destination.Link
	client *kgo.Client
	// lastDial is how the latest dial ended. For a record whose broker it cannot reach, the client
	// says only that it tried too often.
	lastDial atomic.Pointer[error]
}

func (c *conn) Close() { c.client.Close() }

func (c *conn) Send(f *destination.Flight) {
	records := make([]kgo.Record, len(f.Messages))
	for i := range records {
		m, r := &f.Messages[i], &records[i]
		r.Key = append(append(append(make([]byte, 0, len(m.Key)+1+len(m.ID)), m.Key...), '-'), m.ID...)
		r.Value, r.Headers = m.Body, make([]kgo.RecordHeader, 0, 2)
		for name, value := range f.Headers(i) {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
		c.client.Produce(context.Background(), r, func(_ *kgo.Record, err error) { f.Settle(i, c.result(err)) })
	}
}

func (c *conn) result(err error) destination.Result {
	switch {
	case err == nil:
		return destination.Result{}
	case errors.Is(err, kerr.MessageTooLarge), errors.Is(err, kerr.RecordListTooLarge), errors.Is(err, kerr.InvalidRecord):
		return destination.Failure(destination.Unreadable, err) // a broker refuses a whole batch for one record
	case errors.Is(err, kgo.ErrRecordRetries):
		err = cmp.Or(*c.lastDial.Load(), err)
	case errors.Is(err, kerr.UnknownTopicID), errors.Is(err, kerr.ClusterAuthorizationFailed):
		// This client would fail for ever: it keeps the id of a topic that was deleted and made
		// again, and the refusal of a producer id.
		c.link.Fail(err)
	}
	return destination.Failure(destination.Unavailable, err)
}
