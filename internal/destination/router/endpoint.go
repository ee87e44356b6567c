package router

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"latlng/internal/destination"
	"latlng/internal/destination/amqp"
	"latlng/internal/destination/grpc"
	"latlng/internal/destination/http"
	"latlng/internal/destination/kafka"
	"latlng/internal/destination/local"
	"latlng/internal/destination/mqtt"
	"latlng/internal/destination/nats"
	"latlng/internal/destination/redact"
	"latlng/internal/destination/redis"
	"latlng/internal/destination/sqs"
)

const maxStreamName = 200

// An Endpoint is a URL that has been checked. It never changes.
type Endpoint struct {
	Name    string // the URL without credentials, which is safe to list and log
	Address string // host:port; empty if there is no connection
	Limits  destination.Limits
	// HasCredentials says that a webhook's URL supplies an Authorization header.
	HasCredentials bool
	// Stream is the name in stream://name. The outbox serves such an endpoint itself.
	Stream string

	// One of these is set, unless it is a stream.
	webhook *http.Target
	channel string
	broker  string // the whole URL; many hooks may have it, so it is parsed again when it is used
}

// brokers are the schemes whose requests share a connection.
var brokers = map[string]func(*destination.URL) destination.Broker{
	"amqp": amqp.Parse, "amqps": amqp.Parse, "grpc": grpc.Parse, "grpcs": grpc.Parse, "kafka": kafka.Parse,
	"mqtt": mqtt.Parse, "mqtts": mqtt.Parse, "nats": nats.Parse, "redis": redis.Parse, "rediss": redis.Parse, "sqs": sqs.Parse,
}

// advice says what to use in place of Tile38's other schemes. Event Hubs has a connection string.
var advice = map[string]string{
	"disque":      "Disque is not supported: use a Redis stream, redis://host/name?stream=true",
	"pubsub":      "Google Pub/Sub is not supported: use an https:// webhook that publishes to it, or pull from stream://name",
	"cf-queue":    "Cloudflare Queues are not supported: use an https:// webhook to a Worker that sends to the queue",
	"endpoint=sb": "an Event Hubs connection string is not supported: use the hub's Kafka endpoint, kafka://user:password@host:9093/hub?ssl=true",
}

const schemes = "http://, https://, kafka://, nats://, amqp://, mqtt://, redis://, sqs://, grpc://, local:// or stream://"

// Parse checks an endpoint's URL, for a hook whose author is not an admin if restricted. It never
// connects or reads a file, and its errors never quote a credential.
func Parse(rawURL string, restricted bool) (*Endpoint, error) {
	// These are told by their text, since what follows them is no host and port.
	scheme, rest, _ := strings.Cut(rawURL, "://")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "stream":
		return parseStream(rest)
	case scheme == "local":
		channel, err := local.Parse(rest, restricted)
		if err != nil {
			return nil, err
		}
		return &Endpoint{Name: "local://" + rest, Limits: local.Limits, channel: channel}, nil
	case advice[scheme] != "":
		return nil, errors.New(advice[scheme])
	}

	u, err := url.Parse(rawURL)
	switch {
	case err != nil || strings.Contains(rawURL, " "):
		return nil, errors.New("not a valid URL")
	case u.Scheme == "" || u.Opaque != "" && u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the URL must begin with " + schemes)
	case (u.Scheme == "http" || u.Scheme == "https") && !sqs.IsQueue(u):
		return parseWebhook(u)
	}
	broker, err := parseBroker(u, restricted)
	if err != nil {
		return nil, err
	}
	u.User = nil
	return &Endpoint{Name: Redact(u.String()), Address: broker.Address(), Limits: broker.Limits(), broker: rawURL}, nil
}

// SameReceiver reports whether two valid URLs deliver to one party: by the same scheme, to the address
// that is dialled and, where a broker serves many, to the same tenant.
func SameReceiver(a, b string) bool {
	first, ok := receiverOf(a)
	second, alsoOK := receiverOf(b)
	return ok && alsoOK && first == second
}

type receiver struct{ scheme, address, tenant string }

func receiverOf(rawURL string) (r receiver, ok bool) {
	e, err := Parse(rawURL, false)
	if err != nil {
		return r, false
	}
	r.scheme, _, _ = strings.Cut(e.Name, "://")
	r.address = cmp.Or(strings.ToLower(e.Address), e.Name)
	if e.broker != "" {
		u, _ := url.Parse(rawURL) // Parse has checked both
		broker, _ := parseBroker(u, false)
		if shared, ok := broker.(destination.Shared); ok {
			r.tenant = shared.Tenant()
		}
	}
	return r, true
}

func parseWebhook(u *url.URL) (*Endpoint, error) {
	target, err := http.Parse(u)
	if err != nil {
		return nil, err
	}
	return &Endpoint{
		Name: u.Scheme + "://" + u.Host + u.RequestURI(), Address: target.Address(), Limits: http.Limits,
		HasCredentials: u.User != nil, webhook: target,
	}, nil
}

func parseBroker(u *url.URL, restricted bool) (destination.Broker, error) {
	parse := brokers[u.Scheme]
	if sqs.IsQueue(u) {
		parse = sqs.Parse
	}
	if parse == nil {
		return nil, fmt.Errorf("the scheme '%.40s' is not supported: use %s", u.Scheme, schemes)
	}
	reader := destination.NewURL(u, restricted)
	broker := parse(reader)
	return broker, reader.Err()
}

func parseStream(name string) (*Endpoint, error) {
	illegal := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("/,?", r) }
	if name == "" || len(name) > maxStreamName || strings.ContainsFunc(name, illegal) {
		return nil, fmt.Errorf("a stream's name must have from 1 to %d bytes, without '/', ',', white space or options", maxStreamName)
	}
	return &Endpoint{Name: "stream://" + name, Stream: name}, nil
}

var nextURL = regexp.MustCompile(`,\s*(Endpoint=)?[a-zA-Z][a-zA-Z0-9+.-]*://`)

// Split returns the URLs of a failover list. A comma that no scheme follows is part of its URL.
func Split(list string) []string {
	var urls []string
	start := 0
	for _, match := range nextURL.FindAllStringIndex(list, -1) {
		urls = append(urls, strings.TrimSpace(list[start:match[0]]))
		start = match[0] + 1
	}
	return append(urls, strings.TrimSpace(list[start:]))
}

// Redact returns a URL as listings show it.
func Redact(rawURL string) string { return redact.URL(rawURL) }
