// Package sqs sends events to an Amazon SQS queue.
package sqs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"latlng/internal/destination"
)

const (
	maxAttributes = 10
	maxReply      = 1 << 20
)

var (
	amazonHost = regexp.MustCompile(`(?i)^(?:vpce-[^.]+\.)?sqs(?:-fips)?\.(?:(.*?)(?:\.vpce)?\.)?amazonaws\.com(?:\.cn)?\.?$`)
	legalPlace = regexp.MustCompile(`^[a-z0-9-]+:[0-9]+$`) // region:account
	legalQueue = regexp.MustCompile(`^[a-zA-Z0-9_-]+(\.fifo)?$`)
	legalGroup = regexp.MustCompile(`^[!-~]{1,128}$`)
)

// IsQueue reports whether a URL is of Amazon's form, https://sqs.REGION.amazonaws.com/account/queue,
// or has any other host of SQS, such as a VPC endpoint.
func IsQueue(u *url.URL) bool { return u.Scheme == "https" && amazonHost.MatchString(u.Hostname()) }

type broker struct {
	address, region, name string
	account               string
	endpoint, queueURL    string
	fifo, create          bool

	keyID, secret, token string // if empty, the credentials are the server's
	file, profile        string
}

// Parse reads sqs://[key:secret@]region:account/queue, or Amazon's form.
func Parse(u *destination.URL) destination.Broker {
	path, place := u.Segments(), u.Host
	if u.Scheme == "https" {
		place = strings.ToLower(amazonHost.FindStringSubmatch(u.Hostname())[1]) + ":" + path[0]
		path = append(path[1:], "")
	}
	if !legalPlace.MatchString(place) || !legalQueue.MatchString(path[0]) {
		u.Refuse("a queue is sqs://region:account/queue, or https://sqs.region.amazonaws.com/account/queue")
	}
	region, account, _ := strings.Cut(place, ":")
	b := &broker{
		region: region, account: account, name: path[0], fifo: strings.HasSuffix(path[0], ".fifo"), create: u.Bool("createqueue", false),
		token: u.Text("token", ""), file: u.File("credpath"), profile: u.Text("credprofile", ""),
	}
	b.keyID, b.secret = u.Login()
	switch {
	case u.User == nil && b.token == "":
		u.NeedsAdmin("the server's AWS credentials: write sqs://key:secret@region:account/queue")
	case b.keyID == "" || b.secret == "" || b.file != "" || b.profile != "":
		u.Refuse("a login needs both a key and its secret, and no 'credpath' or 'credprofile'")
	}

	b.endpoint = "https://sqs." + region + ".amazonaws.com"
	if u.Scheme == "https" {
		b.endpoint = "https://" + u.Host
	} else if strings.HasPrefix(region, "cn-") {
		b.endpoint += ".cn"
	}
	b.endpoint = strings.TrimSuffix(u.Text("endpoint", b.endpoint), "/")
	b.queueURL = b.endpoint + "/" + account + "/" + b.name
	if api, err := url.Parse(b.endpoint); err == nil && api.User == nil && api.RawQuery == "" {
		if port := map[string]string{"http": "80", "https": "443"}[api.Scheme]; port != "" {
			b.address, _ = destination.Address(api, port)
		}
	}
	if b.address == "" {
		u.Refuse("the option 'endpoint' must be an http:// or https:// URL, without a login or a query")
	}
	return b
}

func (b *broker) Address() string { return b.address }

func (b *broker) Tenant() string { return b.account }

// Limits are those of SendMessageBatch, whose MiB also holds each message's attributes.
func (b *broker) Limits() destination.Limits {
	return destination.Limits{Messages: 10, Bytes: 256 << 10}
}

func (b *broker) Connect(link *destination.Link) (destination.Conn, error) {
	provider, err := b.credentials(link.Context())
	if err != nil {
		return nil, err
	}
	tlsConfig, err := link.TLSConfig(new(destination.TLS), b.address)
	if err != nil {
		return nil, err
	}
	t := transport{&http.Transport{DialContext: link.Dial, TLSClientConfig: tlsConfig, MaxIdleConnsPerHost: 128, MaxResponseHeaderBytes: maxReply}}
	return &conn{b, link, t, sqs.New(sqs.Options{
		Region: b.region, BaseEndpoint: &b.endpoint, Credentials: provider, HTTPClient: t, Retryer: aws.NopRetryer{}, Logger: logging.Nop{},
	})}, nil
}

// credentials are the URL's, or else the server's. Those of a role come from a metadata service in
// the denied networks. The SDK asks it with a client of its own, which no part of a URL can direct.
func (b *broker) credentials(ctx context.Context) (aws.CredentialsProvider, error) {
	if b.keyID != "" {
		return credentials.NewStaticCredentialsProvider(b.keyID, b.secret, b.token), nil
	}
	options := []func(*config.LoadOptions) error{config.WithRegion(b.region), config.WithLogger(logging.Nop{}), config.WithSharedConfigProfile(b.profile)}
	if b.file != "" {
		options = append(options, config.WithSharedCredentialsFiles([]string{b.file}), config.WithSharedConfigFiles([]string{}),
			config.WithSharedConfigProfile(cmp.Or(b.profile, config.DefaultSharedConfigProfile)))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err == nil {
		_, err = loaded.Credentials.Retrieve(ctx)
	}
	return loaded.Credentials, err
}

// A transport follows no redirect, and reads a bounded amount of any reply.
type transport struct{ *http.Transport }

func (t transport) Do(r *http.Request) (*http.Response, error) {
	response, err := t.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
		response.ContentLength = min(response.ContentLength, maxReply) // the SDK may size a buffer by it
	}
	return response, err
}

type conn struct {
	*broker
	link      *destination.Link
	transport transport
	client    *sqs.Client
}

func (c *conn) Close() { c.transport.CloseIdleConnections() }

func (c *conn) Send(f *destination.Flight) {
	batch := &sqs.SendMessageBatchInput{QueueUrl: &c.queueURL}
	places := map[string]int{}
	for i := range f.Messages {
		entry := c.entry(f, i)
		if len(entry.MessageAttributes) > maxAttributes {
			f.SettleRest(destination.Failure(destination.Unavailable, fmt.Errorf("SQS takes at most %d headers beside the two ids", maxAttributes-2)))
			return
		}
		batch.Entries, places[*entry.Id] = append(batch.Entries, entry), i
	}
	reply, err := c.client.SendMessageBatch(c.link.Context(), batch)
	if _, missing := errors.AsType[*types.QueueDoesNotExist](err); missing && c.create {
		if err = c.createQueue(); err == nil {
			reply, err = c.client.SendMessageBatch(c.link.Context(), batch)
		}
	}
	if err != nil {
		f.SettleRest(failure(err))
		return
	}
	for _, entry := range reply.Failed {
		if i, ok := places[aws.ToString(entry.Id)]; ok {
			fault := destination.Unavailable
			if entry.SenderFault {
				fault = destination.Rejected
			}
			f.Settle(i, refusal(fault, aws.ToString(entry.Code), aws.ToString(entry.Message)))
		}
	}
	for _, entry := range reply.Successful {
		if i, ok := places[aws.ToString(entry.Id)]; ok {
			f.Settle(i, destination.Result{})
		}
	}
	f.SettleRest(destination.Failure(destination.Unavailable, errors.New("the reply does not mention the message")))
}

func (c *conn) entry(f *destination.Flight, i int) types.SendMessageBatchRequestEntry {
	m := &f.Messages[i]
	entry := types.SendMessageBatchRequestEntry{
		Id: new(strconv.Itoa(i)), MessageBody: new(string(m.Body)), MessageAttributes: map[string]types.MessageAttributeValue{},
	}
	for name, value := range f.Headers(i) {
		entry.MessageAttributes[name] = types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
	}
	if c.fifo {
		entry.MessageGroupId, entry.MessageDeduplicationId = new(group(m)), new(m.Job.Job())
	}
	return entry
}

// group returns key#id, or its hash if SQS would refuse that.
func group(m *destination.Message) string {
	name := string(m.Key) + "#" + string(m.ID)
	if legalGroup.MatchString(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:])
}

func (c *conn) createQueue() error {
	queue := &sqs.CreateQueueInput{QueueName: &c.name}
	if c.fifo {
		queue.Attributes = map[string]string{string(types.QueueAttributeNameFifoQueue): "true"}
	}
	_, err := c.client.CreateQueue(c.link.Context(), queue)
	return err
}

func failure(err error) destination.Result {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		if operation, ok := errors.AsType[*smithy.OperationError](err); ok {
			err = operation.Err
		}
		return destination.Failure(destination.Unavailable, err)
	}
	fault := destination.Unavailable
	switch strings.TrimPrefix(api.ErrorCode(), "AWS.SimpleQueueService.") {
	case "RequestThrottled", "ThrottlingException", "KMS.ThrottlingException", "KmsThrottled":
		fault = destination.Throttled
	case "BatchRequestTooLong", "InvalidMessageContents", "InvalidParameterValue":
		fault = destination.Unreadable
	}
	return refusal(fault, api.ErrorCode(), api.ErrorMessage())
}

// refusal keeps only the first line of a message. The rest may quote the request, with its session token.
func refusal(fault destination.Fault, code, message string) destination.Result {
	line, _, _ := strings.Cut(message, "\n")
	return destination.Failure(fault, errors.New(code+": "+line))
}
