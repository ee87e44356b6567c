// Package mqtt publishes events on a topic of an MQTT 3.1.1 broker.
package mqtt

import (
	"crypto/rand"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"latlng/internal/destination"
)

// windows are the messages that may await their acknowledgement, by QoS. MQTT 3.1.1 has no way for
// a broker to say how many it takes, and Mosquitto takes 20 at QoS 2.
var windows = [3]int{256, 100, 16}

type broker struct {
	address, topic string
	tls            *destination.TLS
	user, password string
	qos            byte
	retained       bool
	// clientID is the same for each connection, so that the broker closes the one before.
	clientID func() string
}

// Parse reads mqtt[s]://[user:password@]host[:port]/topic/with/levels.
func Parse(u *destination.URL) destination.Broker {
	port := "1883"
	if u.Scheme == "mqtts" {
		port = "8883"
	}
	b := &broker{
		address: u.Address(port), topic: strings.Join(u.Segments(), "/"),
		qos: byte(u.Int("qos", 1, 0, 2)), retained: u.Bool("retained", false), tls: u.TLS(u.Scheme == "mqtts", "cert", "key"),
		clientID: sync.OnceValue(func() string { return "latlng" + rand.Text()[:17] }), // a broker need not take more than 23
	}
	b.user, b.password = u.Login()
	if b.user == "" && b.password != "" {
		u.Refuse("a password needs a user")
	}
	if b.topic == "" || !utf8.ValidString(b.topic) || strings.ContainsAny(b.topic, "+#") || strings.ContainsFunc(b.topic, unicode.IsControl) {
		u.Refuse("the path must be a topic in UTF-8, without wildcards")
	}
	return b
}

func (b *broker) Address() string { return b.address }

// Limits has the messages in order, since a broker's only way to refuse one is to disconnect.
func (b *broker) Limits() destination.Limits {
	return destination.Limits{Messages: windows[b.qos], Bytes: 1 << 20, InOrder: true}
}

func (b *broker) Connect(link *destination.Link) (destination.Conn, error) {
	socket, err := link.Open(link.Context(), b.address, b.tls)
	if err != nil {
		return nil, err
	}
	c := &conn{broker: b, link: link, turn: make(chan struct{}, 1), lost: make(chan struct{})}
	c.client = paho.NewClient(paho.NewClientOptions().
		AddBroker("tcp://" + b.address).SetProtocolVersion(4).SetClientID(b.clientID()).SetUsername(b.user).SetPassword(b.password).
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) { return socket, nil }).
		SetMaxIncomingPacketSize(1024). // only acknowledgements are expected
		SetStore(noStore{}).SetAutoReconnect(false).SetConnectionLostHandler(c.lose))
	connected := c.client.Connect()
	if connected.Wait(); connected.Error() != nil {
		return nil, connected.Error()
	}
	return c, nil
}

// noStore keeps no packet, since no session is resumed. The client's own store would keep every
// message that a broker sent unasked.
type noStore struct{}

func (noStore) Open()                             {}
func (noStore) Put(string, packets.ControlPacket) {}
func (noStore) Get(string) packets.ControlPacket  { return nil }
func (noStore) All() []string                     { return nil }
func (noStore) Del(string)                        {}
func (noStore) Close()                            {}
func (noStore) Reset()                            {}

type conn struct {
	*broker
	link   *destination.Link
	client paho.Client
	turn   chan struct{} // held by the one flight that uses the window
	lost   chan struct{} // closed once the client has read its last acknowledgement
}

// lose breaks the link, but first lets the flight under way settle what was acknowledged.
func (c *conn) lose(_ paho.Client, err error) {
	close(c.lost)
	select {
	case c.turn <- struct{}{}:
	case <-time.After(time.Second): // the client can block in Publish
	}
	c.link.Fail(err)
}

func (c *conn) Close() { c.client.Disconnect(uint(time.Second.Milliseconds())) }

func (c *conn) Send(f *destination.Flight) {
	broken := c.link.Context().Done()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-broken:
		return
	}
	var tokens []paho.Token
	for i := range f.Messages {
		tokens = append(tokens, c.client.Publish(c.topic, c.qos, c.retained, f.Messages[i].Body))
		if tokens[i].Error() != nil {
			break
		}
	}
	for i, token := range tokens {
		select {
		case <-token.Done():
		case <-c.lost:
		case <-broken:
		}
		select {
		case <-token.Done():
		default:
			return
		}
		// The client completes without an error a message of QoS 0 that it dropped for want of a connection.
		if err := token.Error(); err != nil || c.qos == 0 && !c.client.IsConnectionOpen() {
			c.link.Fail(err)
			return
		}
		f.Settle(i, destination.Result{})
	}
}
