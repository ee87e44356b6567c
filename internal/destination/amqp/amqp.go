// Package amqp publishes events to an AMQP 0-9-1 exchange, such as RabbitMQ's, with publisher confirms.
package amqp

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"latlng/internal/destination"
)

const (
	maxMessages = 256
	maxChannels = 8
	maxName     = 255
)

type broker struct {
	address        string
	tls            *destination.TLS
	user, password string
	vhost, name    string // the name is the exchange's and the queue's

	route, kind                           string
	durable, autoDelete, internal, noWait bool
	deliveryMode, priority                uint8
}

// Parse reads amqp[s]://[user:password@]host[:port]/[vhost/]name.
func Parse(u *destination.URL) destination.Broker {
	port := "5672"
	if u.Scheme == "amqps" {
		port = "5671"
	}
	b := &broker{
		address: u.Address(port), user: "guest", password: "guest", vhost: "/",
		route: u.Text("route", "tile38"), kind: u.Text("type", amqp.ExchangeDirect),
		durable: u.Bool("durable", true), autoDelete: u.Bool("auto_delete", false),
		internal: u.Bool("internal", false), noWait: u.Bool("no_wait", false),
		deliveryMode: uint8(u.Int("delivery_mode", int(amqp.Persistent), 0, 2)), priority: uint8(u.Int("priority", 0, 0, 255)),
	}
	u.Bool("mandatory", true) // every message is, so that one which reaches no queue is a failure
	if u.Bool("immediate", false) {
		u.Refuse("RabbitMQ does not support immediate=true: leave it out")
	}
	b.tls = u.TLS(u.Scheme == "amqps", "cert", "key")
	if u.User != nil {
		b.user, b.password = u.Login()
	}
	path := u.Segments()
	if last := len(path) - 1; last > 0 && path[last] == "" {
		path = path[:last]
	}
	if b.name = path[len(path)-1]; len(path) > 1 {
		b.vhost = cmp.Or(path[0], "/")
	}
	if b.name == "" || len(path) > 2 {
		u.Refuse("the path must be /name or /vhost/name")
	}
	if max(len(b.name), len(b.vhost), len(b.route), len(b.kind)) > maxName {
		u.Refuse("a name, a vhost, a route or a type may have at most %d bytes", maxName)
	}
	return b
}

func (b *broker) Address() string { return b.address }

func (b *broker) Tenant() string { return b.vhost }

// Limits has no order, since a full queue may refuse one message and take the next.
func (b *broker) Limits() destination.Limits {
	return destination.Limits{Messages: maxMessages, Bytes: 1 << 20}
}

type conn struct {
	*broker
	link   *destination.Link
	client *amqp.Connection
	guard  *guard
	// free holds the channels that carry no flight, and a nil for each that is yet to be opened.
	free chan *channel
}

// A channel carries one flight at a time, so that what it returns, or is closed for, is that flight's.
type channel struct {
	*amqp.Channel
	returned chan amqp.Return // has room for a whole flight, since the client drops what does not fit
	closed   chan *amqp.Error
}

func (b *broker) Connect(link *destination.Link) (destination.Conn, error) {
	socket, err := link.Open(link.Context(), b.address, b.tls)
	if err != nil {
		return nil, err
	}
	g := new(guard)
	client, err := amqp.Open(link.Guard(socket, nil, g.readFrame), amqp.Config{
		SASL:  []amqp.Authentication{&amqp.PlainAuth{Username: b.user, Password: b.password}},
		Vhost: b.vhost, FrameSize: maxFrame, Heartbeat: 10 * time.Second, Locale: "en_US", Properties: amqp.Table{"connection_name": "latlng"},
	})
	if err != nil {
		return nil, err
	}
	closed := client.NotifyClose(make(chan *amqp.Error, 1))
	go func() { link.Fail(cmp.Or(<-closed, amqp.ErrClosed)) }()
	c := &conn{b, link, client, g, make(chan *channel, maxChannels)}
	for range maxChannels {
		c.free <- nil
	}
	return c, nil
}

func (c *conn) Close() { c.client.Close() }

func (c *conn) Send(f *destination.Flight) {
	var ch *channel
	select {
	case ch = <-c.free:
	case <-c.link.Context().Done():
		return
	}
	c.guard.expect(f)
	var err error
	if ch == nil || ch.IsClosed() {
		ch, err = c.open()
	}
	fault := destination.Unavailable
	if err == nil {
		err = c.publish(ch, f)
		if closed, ok := errors.AsType[*amqp.Error](err); ok && closed.Code == amqp.PreconditionFailed { // a message is too large
			fault = destination.Unreadable
		}
	}
	if err != nil {
		// Once the broker has answered the close, it has dealt with all that was published. The next
		// channel declares the exchange and the queue again, in case they were deleted.
		if ch != nil {
			ch.Close()
		}
		f.SettleRest(destination.Failure(fault, err))
		ch = nil
	}
	c.free <- ch
}

// open returns a channel even with an error, if it got that far.
func (c *conn) open() (*channel, error) {
	opened, err := c.client.Channel()
	if err != nil {
		return nil, err
	}
	ch := &channel{opened, opened.NotifyReturn(make(chan amqp.Return, maxMessages)), opened.NotifyClose(make(chan *amqp.Error, 1))}
	err = ch.ExchangeDeclare(c.name, c.kind, c.durable, c.autoDelete, c.internal, c.noWait, nil)
	if err == nil && c.kind != amqp.ExchangeTopic {
		if _, err = ch.QueueDeclare(c.name, c.durable, c.autoDelete, false, c.noWait, nil); err == nil {
			err = ch.QueueBind(c.name, c.route, c.name, c.noWait, nil)
		}
	}
	if err == nil {
		err = ch.Confirm(false)
	}
	return ch, err
}

// publish settles the messages that were confirmed, and returns why the others were not.
func (c *conn) publish(ch *channel, f *destination.Flight) (failure error) {
	var confirms []*amqp.DeferredConfirmation
	for i := range f.Messages {
		message := amqp.Publishing{
			Headers: amqp.Table{}, ContentType: "application/json", DeliveryMode: c.deliveryMode, Priority: c.priority,
			MessageId: f.Messages[i].Job.Job(), Body: f.Messages[i].Body,
		}
		for name, value := range f.Headers(i) {
			if len(name) > maxName { // the client would find out after it had written half of the message
				return fmt.Errorf("a header's name may have at most %d bytes", maxName)
			}
			message.Headers[name] = value
		}
		confirm, err := ch.PublishWithDeferredConfirm(c.name, c.route, true, false, message)
		if failure = err; err != nil {
			break
		}
		confirms = append(confirms, confirm)
	}
	returned := map[string]bool{}
	for i, confirm := range confirms {
		acked := confirm.Wait()
		// A broker confirms a message that reached no queue too, but returns it first.
		for len(ch.returned) > 0 {
			r := <-ch.returned
			returned[r.MessageId] = true
			failure = fmt.Errorf("no queue is bound to the route '%s': %s", c.route, r.ReplyText)
		}
		if !acked {
			failure = errRefused
		} else if len(returned) == 0 || !returned[f.Messages[i].Job.Job()] {
			f.Settle(i, destination.Result{})
		}
	}
	if failure != nil && len(ch.closed) > 0 {
		return <-ch.closed
	}
	return failure
}

var errRefused = errors.New("the broker refused the message (basic.nack)")
