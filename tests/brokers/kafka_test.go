package brokers

import (
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/IBM/sarama"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"latlng/internal/destination"
	"latlng/tests/harness"
)

const partitions = 7

// kafka is franz-go's fake, in this process. It is read with kcat, which shares no code with it.
type kafka struct {
	gate      *gate
	kcat, dir string
	cluster   *kfake.Cluster
}

func newKafka(tb testing.TB, g *gate) service {
	return &kafka{gate: g, kcat: findProgram(tb, "apt-get install kcat", "kcat"), dir: tb.TempDir()}
}

// An advertised listener makes its broker tell clients of another address.
type advertised struct {
	net.Listener
	addr string
}

func (a advertised) Addr() net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(a.addr)) }

func listenAs(actual, public string) kfake.Opt {
	return kfake.ListenFn(func(network, _ string) (net.Listener, error) {
		listener, err := net.Listen(network, actual)
		return advertised{listener, public}, err
	})
}

func (k *kafka) start(tb testing.TB) {
	k.cluster = must(kfake.NewCluster(kfake.NumBrokers(1), listenAs(k.gate.target, k.gate.addr), kfake.DataDir(k.dir),
		kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(partitions)))(tb)
}

func (k *kafka) kill() {
	if k.cluster != nil {
		k.cluster.Close()
		k.cluster = nil
	}
}

func (k *kafka) records(tb testing.TB, topic string) (all []gjson.Result) {
	cmd := exec.CommandContext(tb.Context(), k.kcat, "-C", "-e", "-q", "-J", "-b", k.gate.addr, "-t", topic, "-X", "fetch.wait.max.ms=10")
	cmd.Stderr = tb.Output()
	for line := range strings.Lines(string(must(cmd.Output())(tb))) {
		all = append(all, gjson.Parse(line))
	}
	return all
}

func (k *kafka) open(tb testing.TB, topic string) func() []delivery {
	return func() (all []delivery) {
		for _, r := range k.records(tb, topic) {
			all = append(all, delivery{r.Get("payload").Str, func(name string) string {
				words := r.Get("headers").Array() // names and values in turn
				return words[1+slices.IndexFunc(words, func(word gjson.Result) bool { return word.Str == name })].Str
			}})
		}
		return all
	}
}

func (k *kafka) testOwn(t *testing.T, r *rig) {
	var acks atomic.Int32
	k.cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		acks.Store(int32(request.(*kmsg.ProduceRequest).Acks))
		k.cluster.DropControl()
		return nil, nil, false
	})
	messages := []destination.Message{message("", 0), message("München", 0)}
	for n := range 200 {
		messages = append(messages, message(fmt.Sprint("van", n), 0))
	}
	s := dial(t, r.urlOf("keys"))
	s.confirm(messages...)
	records := k.records(t, "keys")
	if acks.Load() != -1 || len(records) != len(messages) {
		t.Errorf("%d records, with acks=%d", len(records), acks.Load())
	}
	for _, record := range records {
		key := "fleet-" + gjson.Get(record.Get("payload").Str, "id").Str
		want := must(sarama.NewConfig().Producer.Partitioner("keys").Partition(&sarama.ProducerMessage{Key: sarama.StringEncoder(key)}, partitions))(t)
		if record.Get("key").Str != key || record.Get("partition").Int() != int64(want) {
			t.Fatalf("%s, want the key %s on partition %d", record.Raw, key, want)
		}
	}

	s.fail(large(2<<20), destination.Unreadable, "MESSAGE_TOO_LARGE")
	var short atomic.Bool
	short.Store(true)
	k.cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if !short.Load() {
			k.cluster.DropControl()
			return nil, nil, false
		}
		k.cluster.KeepControl()
		topic, response := request.(*kmsg.ProduceRequest).Topics[0], request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{
			{Partition: topic.Partitions[0].Partition, ErrorCode: kerr.NotEnoughReplicas.Code},
		}}}
		return response, nil, true
	})
	s.fail(message("van", 0), destination.Unavailable, "NOT_ENOUGH_REPLICAS")
	short.Store(false)
	s.confirm(message("van", 0))

	admin := must(kgo.NewClient(kgo.SeedBrokers(r.gate.addr)))(t)
	defer admin.Close()
	must(admin.Request(t.Context(), &kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: new("keys")}}}))(t)
	if s.retry(message("van", 1)); len(k.records(t, "keys")) != 1 {
		t.Error("a topic that was made again did not get the one new record")
	}
}

// This fake is not the suite's, because kcat cannot log in to it.
func TestKafkaLogins(t *testing.T) {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(3), kfake.SeedTopics(partitions, "t"), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "plain", password), kfake.Superuser("SCRAM-SHA-256", "256", password), kfake.Superuser("SCRAM-SHA-512", "512", password)))(t)
	defer cluster.Close()
	place := cluster.ListenAddrs()[0] + "/t"
	for user, options := range map[string]string{"plain": "", "256": "?auth=sasl&sha256=true", "512": "?sha256=1&sha512=T"} {
		dial(t, "kafka://"+user+":"+password+"@"+place+options).confirm(message("a", 0), message("b", 0), message("c", 0))
		dial(t, "kafka://"+user+":"+password+"-not@"+place+options).fail(message("a", 0), destination.Unreachable, "")
	}

	s := dial(t, "kafka://"+place+"?auth=sasl")
	t.Setenv("KAFKA_USERNAME", "")
	s.fail(message("van", 0), destination.Unreachable, "KAFKA_USERNAME")
	t.Setenv("KAFKA_USERNAME", "plain")
	t.Setenv("KAFKA_PASSWORD", password)
	s.confirm(message("van", 0))
}

func TestKafkaDoesNotFollowABrokerIntoADeniedNetwork(t *testing.T) {
	other, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		harness.Missing(t, "a second loopback address", "add 127.0.0.2 to the loopback interface")
	}
	defer other.Close()
	var reached atomic.Bool
	go func() {
		if socket, err := other.Accept(); err == nil {
			reached.Store(true)
			socket.Close()
		}
	}()
	seed := harness.QuietAddr(t)
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), listenAs(seed, other.Addr().String()), kfake.SeedTopics(1, "t")))(t)
	defer cluster.Close()
	networks := destination.Networks{Deny: []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")}}
	got := newSender(t, "kafka://"+seed+"/t", destination.Config{Networks: networks}).try(harness.Patience, message("van", 0))[0]
	if !strings.Contains(got.Error, "127.0.0.2 is in a denied network") || reached.Load() {
		t.Errorf("%+v", got)
	}
}
