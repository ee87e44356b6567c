// Package nats publishes events on a NATS subject, and with JetStream waits until they are stored.
package nats

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"latlng/internal/destination"
)

// maxSubject keeps a message's first line under the 4 KiB that a server reads.
const maxSubject = 1024

type broker struct {
	address, subject      string
	user, password, token string
	credentials           string // a file
	tls                   *destination.TLS
	jetStream             bool
}

// Parse reads nats://[user:password@]host[:port]/subject.
func Parse(u *destination.URL) destination.Broker {
	b := &broker{address: u.Address("4222"), subject: u.Segments()[0], jetStream: u.Bool("jetstream", false)}
	if b.user, b.password = u.Login(); b.password == "" {
		b.user, b.token = "", b.user
	}
	b.user, b.password, b.token = u.Text("user", b.user), u.Text("pass", b.password), u.Text("token", b.token)
	if (b.user == "") != (b.password == "") {
		u.Refuse("the options 'user' and 'pass' go together")
	}
	b.credentials = u.File("credential")
	secure, mutual := u.Bool("secure", false), u.Bool("tls", false)
	b.tls = u.TLS(secure || mutual, "tlscert", "tlskey")

	illegal := func(token string) bool {
		return token == "" || token == "*" || token == ">" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' })
	}
	if len(b.subject) > maxSubject || slices.ContainsFunc(strings.Split(b.subject, "."), illegal) {
		u.Refuse("the path must be a subject of at most %d bytes, without wildcards or white space", maxSubject)
	}
	return b
}

func (b *broker) Address() string { return b.address }

// Tenant is the login, which chooses the account.
func (b *broker) Tenant() string { return b.user + " " + b.token + " " + b.credentials }

// Limits has no order for JetStream, which may refuse one message and store the next.
func (b *broker) Limits() destination.Limits {
	return destination.Limits{Messages: 256, Bytes: 1 << 20, InOrder: !b.jetStream}
}

// forever stands for no time limit where the client requires one.
const forever = 24 * time.Hour

func (b *broker) Connect(link *destination.Link) (destination.Conn, error) {
	socket, err := b.open(link)
	if err != nil {
		return nil, err
	}
	options := []nats.Option{
		nats.Name("latlng"), nats.SetCustomDialer(dialer{socket}), nats.SkipHostLookup(), nats.Timeout(forever), nats.FlusherTimeout(0),
		nats.UserInfo(b.user, b.password), nats.Token(b.token), nats.IgnoreDiscoveredServers(),
		// A client that reconnects loses what it had written, and a later flush still succeeds.
		nats.NoReconnect(),
		nats.ClosedHandler(func(c *nats.Conn) { link.Fail(c.LastError()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { link.Fail(err) }),
	}
	if b.credentials != "" {
		options = append(options, nats.UserCredentials(b.credentials))
	}
	client, err := nats.Connect("nats://"+b.address, options...)
	if err != nil {
		return nil, err
	}
	c := &conn{link: link, client: client, subject: b.subject}
	if b.jetStream {
		// The outbox bounds what is in flight.
		if c.streams, err = jetstream.New(client, jetstream.WithPublishAsyncMaxPending(math.MaxInt32)); err != nil {
			client.Close()
			return nil, err
		}
	}
	return c, nil
}

type conn struct {
	link    *destination.Link
	client  *nats.Conn
	streams jetstream.JetStream // nil for core NATS
	subject string
}

func (c *conn) Close() { c.client.Close() }

func (c *conn) message(f *destination.Flight, i int) *nats.Msg {
	m := &nats.Msg{Subject: c.subject, Data: f.Messages[i].Body, Header: make(nats.Header, 4)}
	for name, value := range f.Headers(i) {
		m.Header.Set(name, value)
	}
	m.Header[nats.MsgIdHdr] = m.Header[destination.JobHeader]
	return m
}

func (c *conn) Send(f *destination.Flight) {
	if c.streams != nil {
		c.store(f)
	} else {
		c.publish(f)
	}
}

func (c *conn) publish(f *destination.Flight) {
	written, refusal := 0, error(nil)
	for ; written < len(f.Messages); written++ {
		if refusal = c.client.PublishMsg(c.message(f, written)); refusal != nil {
			break
		}
	}
	ctx, cancel := context.WithTimeout(c.link.Context(), forever)
	defer cancel()
	// A server that drops a message for want of permission says so before it answers the flush.
	flushErr := c.client.FlushWithContext(ctx)
	if err := cmp.Or(c.client.LastError(), flushErr); err != nil {
		c.link.Fail(err)
		return
	}
	for i := range written {
		f.Settle(i, destination.Result{})
	}
	if refusal != nil {
		f.SettleRest(failure(refusal))
	}
}

func (c *conn) store(f *destination.Flight) {
	acks := make([]jetstream.PubAckFuture, len(f.Messages))
	for i := range acks {
		var err error
		if acks[i], err = c.streams.PublishMsgAsync(c.message(f, i), jetstream.WithRetryAttempts(0)); err != nil {
			f.Settle(i, failure(err))
		}
	}
	for i, ack := range acks {
		if ack == nil {
			continue
		}
		select {
		case <-ack.Ok():
			f.Settle(i, destination.Result{})
		case err := <-ack.Err():
			f.Settle(i, failure(err))
		case <-c.link.Context().Done():
			return
		}
	}
}

// codeTooLarge is JetStream's for a message above the stream's max_msg_size.
const codeTooLarge jetstream.ErrorCode = 10054

func failure(err error) destination.Result {
	refusal, _ := errors.AsType[*jetstream.APIError](err)
	if errors.Is(err, nats.ErrMaxPayload) || refusal != nil && refusal.ErrorCode == codeTooLarge {
		return destination.Failure(destination.Unreadable, err)
	}
	return destination.Failure(destination.Unavailable, err)
}
