package brokers

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"latlng/internal/destination"
	"latlng/tests/harness"
	"latlng/tests/natstest"
)

type natsServer struct{ servers *natstest.Servers }

func newNATS(tb testing.TB, g *gate) natsServer {
	servers := natstest.Start(tb, 1, "max_payload: 65536",
		fmt.Sprintf(`authorization { users: [{ user: me, password: %q, permissions: { publish: { deny: [forbidden] } } }] }`, password))
	g.change(func() { g.target = servers.Addrs[0] })
	return natsServer{servers}
}

func (s natsServer) start(testing.TB) { s.servers.Revive() }
func (s natsServer) kill()            { s.servers.KillAll() }

func (s natsServer) connect(tb testing.TB) *nats.Conn {
	client := must(nats.Connect(s.servers.URL(), nats.UserInfo("me", password), nats.NoReconnect(), nats.Timeout(harness.Patience)))(tb)
	tb.Cleanup(client.Close)
	return client
}

type coreNATS struct{ natsServer }

func newCoreNATS(tb testing.TB, g *gate) service { return coreNATS{newNATS(tb, g)} }

func (s coreNATS) open(tb testing.TB, topic string) func() []delivery {
	client := s.connect(tb)
	subscription := must(client.SubscribeSync(topic))(tb)
	check(tb, client.Flush())
	return func() (all []delivery) {
		check(tb, client.Publish(topic, []byte(marker)))
		for {
			m := must(subscription.NextMsg(harness.Patience))(tb)
			if string(m.Data) == marker {
				return all
			}
			all = append(all, delivery{string(m.Data), m.Header.Get})
		}
	}
}

func (s coreNATS) testOwn(t *testing.T, r *rig) {
	// The server drops such a message, and still answers the flush.
	dial(t, r.urlOf("forbidden")).fail(message("van", 0), destination.Unavailable, "Permissions Violation")

	read := s.open(t, "large")
	got := dial(t, r.urlOf("large")).try(harness.Patience, message("van", 1), large(70_000), message("van", 3))
	if got[0].Fault != destination.None || got[1].Fault != destination.Unreadable || got[2].Fault != destination.Unreadable {
		t.Errorf("around a message that is too large: %+v", got)
	}
	wantNumbers(t, read(), 1)

	c := harness.NewCertificate(t)
	secure := natstest.Start(t, 1, fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 60 }", c.CertFile, c.KeyFile),
		fmt.Sprintf("authorization { token: %q, timeout: 60 }", password))
	url := secure.URL() + "/s?token=" + password
	dial(t, url).fail(message("van", 0), destination.Unreachable, "certificate")
	dial(t, url+"&tls=1&cacert="+c.CertFile+"&tlscert="+c.CertFile+"&tlskey="+c.KeyFile).confirm(message("van", 0))
	// The server's own authorities count, whether it is the URL or NATS that asks for TLS.
	demanding := natstest.Start(t, 1, fmt.Sprintf("tls { cert_file: %q, key_file: %q, timeout: 60 }", c.CertFile, c.KeyFile))
	for _, path := range []string{"/s", "/s?secure=on"} {
		dial(t, demanding.URL()+path).fail(message("van", 0), destination.Unreachable, "certificate")
		newSender(t, demanding.URL()+path, destination.Config{RootCAs: c.Config.RootCAs}).confirm(message("van", 0))
	}
	dial(t, r.urlOf("s")+"&secure=yes").fail(message("van", 0), destination.Unreachable, "secure connection")
	dial(t, r.urlOf("s")+"&credential=/no/such.creds").fail(message("van", 0), destination.Unreachable, "/no/such.creds")
}

type jetStream struct{ natsServer }

func newJetStream(tb testing.TB, g *gate) service { return jetStream{newNATS(tb, g)} }

func (s jetStream) stream(tb testing.TB, config jetstream.StreamConfig) jetstream.Stream {
	return must(must(jetstream.New(s.connect(tb)))(tb).CreateOrUpdateStream(tb.Context(), config))(tb)
}

func (s jetStream) open(tb testing.TB, topic string) func() []delivery {
	config := jetstream.StreamConfig{Name: topic}
	if topic == "delivers" || topic == "bench" { // these servers sync a file for each message
		config.Storage = jetstream.MemoryStorage
	}
	s.stream(tb, config)
	return func() (all []delivery) {
		stream := s.stream(tb, config)
		for n := range stream.CachedInfo().State.LastSeq {
			m := must(stream.GetMsg(tb.Context(), n+1))(tb)
			all = append(all, delivery{string(m.Data), m.Header.Get})
		}
		return all
	}
}

func (s jetStream) testOwn(t *testing.T, r *rig) {
	dial(t, r.urlOf("nowhere")).fail(message("van", 0), destination.Unavailable, "no response from stream")
	dial(t, r.urlOf("forbidden")).fail(message("van", 0), destination.Unavailable, "Permissions Violation")

	stream := s.stream(t, jetstream.StreamConfig{Name: "small", MaxMsgs: 2, MaxMsgSize: 1000, Discard: jetstream.DiscardNew})
	small, first := dial(t, r.urlOf("small")), message("van", 0)
	small.confirm(first)
	small.confirm(first)
	if stored := must(stream.Info(t.Context()))(t).State.Msgs; stored != 1 {
		t.Errorf("one job was stored %d times", stored)
	}
	small.fail(large(2000), destination.Unreadable, "size")
	small.confirm(message("van", 1))
	small.fail(message("van", 2), destination.Unavailable, "maximum messages")
}
