package brokers

import (
	"fmt"
	"os/exec"
	"os/user"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"latlng/internal/destination"
	"latlng/tests/harness"
)

type mosquitto struct{ process }

func newMosquitto(tb testing.TB, g *gate) service {
	program := findProgram(tb, "apt-get install mosquitto", "mosquitto", "/usr/sbin/mosquitto")
	passwords := harness.WriteFile(tb, "passwords", "")
	check(tb, exec.Command("mosquitto_passwd", "-b", passwords, "me", password).Run())
	config := fmt.Sprintf("user %s\nlistener %s 127.0.0.1\npassword_file %s\nmax_queued_messages 1000000\nset_tcp_nodelay true\n",
		must(user.Current())(tb).Username, portOf(g.target), passwords)
	return &mosquitto{process{addr: g.target, dir: tb.TempDir(), args: []string{program, "-c", harness.WriteFile(tb, "mosquitto.conf", config)}}}
}

func await(tb testing.TB, token paho.Token) {
	tb.Helper()
	if !token.WaitTimeout(harness.Patience) || token.Error() != nil {
		tb.Fatalf("MQTT: %v", token.Error())
	}
}

func (s *mosquitto) subscribe(tb testing.TB, topic string) (paho.Client, func() paho.Message) {
	client := paho.NewClient(paho.NewClientOptions().AddBroker(s.addr).SetUsername("me").SetPassword(password).SetAutoReconnect(false))
	await(tb, client.Connect())
	tb.Cleanup(func() { client.Disconnect(0) })
	arrived := make(chan paho.Message, 100_000)
	await(tb, client.Subscribe("fleet/"+topic, 1, func(_ paho.Client, m paho.Message) { arrived <- m }))
	return client, func() paho.Message {
		select {
		case m := <-arrived:
			return m
		case <-time.After(harness.Patience):
			tb.Fatal("no message arrived")
			return nil
		}
	}
}

func (s *mosquitto) open(tb testing.TB, topic string) func() []delivery {
	client, next := s.subscribe(tb, topic)
	return func() (all []delivery) {
		await(tb, client.Publish("fleet/"+topic, 1, false, marker))
		for m := next(); string(m.Payload()) != marker; m = next() {
			all = append(all, delivery{body: string(m.Payload())})
		}
		return all
	}
}

func (s *mosquitto) testOwn(t *testing.T, r *rig) {
	for option, want := range map[string]byte{"": 1, "?qos=0": 0, "?qos=2": 1} { // the subscription's QoS is 1
		topic := fmt.Sprintf("qos%d%d", len(option), want)
		_, next := s.subscribe(t, topic)
		sender := dial(t, r.urlOf(topic)+option)
		messages := make([]destination.Message, sender.endpoint.Limits.Messages)
		for n := range messages {
			messages[n] = message("van", n)
		}
		sender.confirm(messages...)
		for _, sent := range messages {
			if m := next(); string(m.Payload()) != string(sent.Body) || m.Qos() != want {
				t.Fatalf("with %q: %s at QoS %d, want %s", option, m.Payload(), m.Qos(), sent.Body)
			}
		}
	}

	dial(t, r.urlOf("a+b")+"?retained=1").confirm(message("van", 0))
	if _, next := s.subscribe(t, "a b"); !next().Retained() {
		t.Error("the message was not retained")
	}
}
