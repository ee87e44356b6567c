package brokers

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"latlng/internal/destination"
	"latlng/tests/harness"
)

type rabbitMQ struct{ process }

func newRabbitMQ(tb testing.TB, g *gate) service {
	// Debian's command in the PATH would switch to the system's own user and directories.
	program := findProgram(tb, "apt-get install rabbitmq-server", "/usr/lib/rabbitmq/bin/rabbitmq-server", "rabbitmq-server")
	// Erlang would otherwise start its port mapper as a daemon, which outlives the test.
	mapper := &process{addr: harness.QuietAddr(tb), dir: tb.TempDir()}
	mapper.args = []string{findProgram(tb, "apt-get install rabbitmq-server", "epmd"), "-address", "127.0.0.1", "-port", portOf(mapper.addr)}
	tb.Cleanup(mapper.kill)
	mapper.start(tb)

	dir := tb.TempDir()
	config := fmt.Sprintf("listeners.tcp.1 = %s\ndefault_user = me\ndefault_pass = %s\nmax_message_size = 65536\ndisk_free_limit.absolute = 1MB\n", g.target, password)
	check(tb, os.WriteFile(filepath.Join(dir, "rabbitmq.conf"), []byte(config), 0o600))
	return &rabbitMQ{process{addr: g.target, dir: dir, args: []string{program}, env: []string{
		"HOME=" + dir, "ERL_EPMD_PORT=" + portOf(mapper.addr), "RABBITMQ_DIST_PORT=" + portOf(harness.QuietAddr(tb)), "RABBITMQ_NODENAME=test@localhost",
		"RABBITMQ_CONFIG_FILE=" + dir + "/rabbitmq.conf", "RABBITMQ_CONF_ENV_FILE=" + dir + "/none", "RABBITMQ_ENABLED_PLUGINS_FILE=" + dir + "/plugins",
		"RABBITMQ_MNESIA_BASE=" + dir + "/data", "RABBITMQ_LOG_BASE=" + dir, "RABBITMQ_LOGS=-",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-start_epmd false +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}",
		"RUNNING_UNDER_SYSTEMD=1", // the script then becomes the server, so a kill reaches it
	}}}
}

func (s *rabbitMQ) channel(tb testing.TB) *amqp.Channel {
	var client *amqp.Connection
	harness.Eventually(tb, "RabbitMQ to take a login", func() bool {
		var err error
		client, err = amqp.Dial("amqp://" + login + s.addr)
		return err == nil
	})
	tb.Cleanup(func() { client.Close() })
	return must(client.Channel())(tb)
}

func (s *rabbitMQ) take(tb testing.TB, queue string) (all []amqp.Delivery) {
	for ch := s.channel(tb); ; {
		m, ok, err := ch.Get(queue, true)
		if check(tb, err); !ok {
			return all
		}
		all = append(all, m)
	}
}

func (s *rabbitMQ) open(tb testing.TB, topic string) func() []delivery {
	return func() (all []delivery) {
		for _, m := range s.take(tb, topic) {
			all = append(all, delivery{string(m.Body), func(name string) string { return fmt.Sprint(m.Headers[name]) }})
		}
		return all
	}
}

func (s *rabbitMQ) testOwn(t *testing.T, r *rig) {
	ch, m := s.channel(t), message("van", 0)
	plain := dial(t, r.urlOf("plain"))
	plain.confirm(m)
	dial(t, r.urlOf("%2F/plain/")+"?delivery_mode=1&priority=3&route=other&no_wait=true").confirm(m)
	got := s.take(t, "plain")
	for i, want := range []string{"tile38 2 0", "other 1 3"} {
		if d := got[i]; fmt.Sprint(d.RoutingKey, " ", d.DeliveryMode, d.Priority) != want || d.ContentType != "application/json" || d.MessageId != m.Job.Job() {
			t.Errorf("got %+v, want %s", d, want)
		}
	}
	plain.fail(large(70_000), destination.Unreadable, "PRECONDITION_FAILED")
	plain.confirm(m)
	must(ch.QueueDelete("plain", false, false, false))(t)
	if plain.retry(m); len(s.take(t, "plain")) != 1 {
		t.Error("a deleted queue was not declared again")
	}
	dial(t, r.urlOf("plain")+"?durable=false").fail(m, destination.Unavailable, "inequivalent")
	dial(t, r.urlOf("nowhere/plain")).fail(m, destination.Unreachable, "vhost")

	topic := dial(t, r.urlOf("news")+"?type=topic&route=vans.north&mandatory=false")
	topic.fail(m, destination.Unavailable, "no queue is bound to the route 'vans.north'")
	must(ch.QueueDeclare("short", true, false, false, false, amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}))(t)
	check(t, ch.QueueBind("short", "vans.*", "news", false, nil))
	if got := topic.try(harness.Patience, message("a", 0), message("b", 0)); got[0].Fault != destination.None || got[1].Fault != destination.Unavailable {
		t.Errorf("into a queue with room for one: %+v", got)
	}
}
