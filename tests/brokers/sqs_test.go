package brokers

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"latlng/internal/destination"
	"latlng/tests/harness"
)

// moto emulates SQS, in memory.
type moto struct {
	process
	client *sqs.Client
}

func newMoto(tb testing.TB, g *gate) service {
	program := findProgram(tb, "micromamba install -c conda-forge moto", "moto_server")
	return &moto{
		process{addr: g.target, dir: tb.TempDir(), args: []string{program, "-H", "127.0.0.1", "-p", portOf(g.target)}, env: []string{
			"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy",
		}},
		sqs.New(sqs.Options{Region: "us-east-1", BaseEndpoint: new("http://" + g.target), Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", "")}),
	}
}

func (m *moto) take(tb testing.TB, queue string) (all []types.Message) {
	url := new("http://" + m.addr + "/123456789012/" + queue)
	for {
		batch := must(m.client.ReceiveMessage(tb.Context(), &sqs.ReceiveMessageInput{
			QueueUrl: url, MaxNumberOfMessages: 10, MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
		}))(tb).Messages
		if len(batch) == 0 {
			return all
		}
		done := &sqs.DeleteMessageBatchInput{QueueUrl: url}
		for _, message := range batch {
			done.Entries = append(done.Entries, types.DeleteMessageBatchRequestEntry{Id: message.MessageId, ReceiptHandle: message.ReceiptHandle})
		}
		must(m.client.DeleteMessageBatch(tb.Context(), done))(tb)
		all = append(all, batch...)
	}
}

func (m *moto) open(tb testing.TB, topic string) func() []delivery {
	must(m.client.CreateQueue(tb.Context(), &sqs.CreateQueueInput{QueueName: new(topic + ".fifo"), Attributes: map[string]string{"FifoQueue": "true"}}))(tb)
	return func() (all []delivery) {
		for _, message := range m.take(tb, topic+".fifo") {
			all = append(all, delivery{*message.Body, func(name string) string { return aws.ToString(message.MessageAttributes[name].StringValue) }})
		}
		return all
	}
}

func (m *moto) testOwn(t *testing.T, r *rig) {
	first := message("van", 0)
	dial(t, r.urlOf("made")).fail(first, destination.Unavailable, "does not exist")
	s := dial(t, r.urlOf("made")+"&createqueue=true")
	s.confirm(first)
	s.confirm(first, message("a van in München", 0))
	got := m.take(t, "made.fifo")
	if len(got) != 2 || got[0].Attributes["MessageGroupId"] != "fleet#van" || got[0].Attributes["MessageDeduplicationId"] != first.Job.Job() ||
		len(got[1].Attributes["MessageGroupId"]) != 64 {
		t.Errorf("%+v", got)
	}

	dial(t, "https://"+login+"sqs.us-east-1.amazonaws.com/123456789012/standard?createqueue=1&endpoint=http://"+r.gate.addr).confirm(first)
	if got := m.take(t, "standard"); len(got) != 1 || *got[0].Body != string(first.Body) {
		t.Errorf("%+v", got)
	}
}

// answerSQS serves one reply to every request, and passes on each request's Authorization.
func answerSQS(t *testing.T, status int, reply string) (url string, signatures chan string) {
	signatures = make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signatures <- r.Header.Get("Authorization")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	return "eu-west-1:1/q?endpoint=" + server.URL, signatures
}

func TestSQSHasAResultForEachEntry(t *testing.T) {
	url, _ := answerSQS(t, 200, `{"Successful":[{"Id":"2"},{"Id":"9"}],"Failed":[{"Id":"0","SenderFault":true,"Code":"A"},{"Id":"1","Code":"B"}]}`)
	got := dial(t, "sqs://"+login+url).try(harness.Patience, message("a", 0), message("b", 0), message("c", 0), message("d", 0))
	for i, want := range []destination.Fault{destination.Rejected, destination.Unavailable, destination.None, destination.Unavailable} {
		if got[i].Fault != want {
			t.Errorf("entry %d: %+v", i, got[i])
		}
	}
	for code, fault := range map[string]destination.Fault{
		"RequestThrottled": destination.Throttled, "BatchRequestTooLong": destination.Unreadable, "SignatureDoesNotMatch": destination.Unavailable,
	} {
		url, requests := answerSQS(t, 400, fmt.Sprintf(`{"__type":"com.amazonaws.sqs#%s","message":"No.\nx-amz-security-token:%s"}`, code, password))
		if dial(t, "sqs://"+login+url+"&token="+password).fail(message("a", 0), fault, code); len(requests) != 1 {
			t.Errorf("%s: %d requests for one attempt", code, len(requests))
		}
	}
}

func TestSQSCredentials(t *testing.T) {
	none := harness.WriteFile(t, "none", "")
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "environment", "AWS_SECRET_ACCESS_KEY": "dummy",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
	} {
		t.Setenv(name, value)
	}
	file := harness.WriteFile(t, "credentials", "[default]\naws_access_key_id=first\naws_secret_access_key=dummy\n[b]\naws_access_key_id=second\naws_secret_access_key=dummy\n")
	url, signatures := answerSQS(t, 200, `{"Successful":[{"Id":"0"}]}`)
	for url, key := range map[string]string{
		login + url: "me", url: "environment", url + "&credpath=" + file: "first", url + "&credprofile=b&credpath=" + file: "second",
	} {
		if dial(t, "sqs://"+url).confirm(message("van", 0)); t.Failed() {
			return
		}
		if got := <-signatures; !strings.Contains(got, "Credential="+key+"/") || !strings.Contains(got, "/eu-west-1/sqs/") {
			t.Errorf("%s was signed with %s", url, got)
		}
	}
}
