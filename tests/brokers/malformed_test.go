package brokers

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"latlng/internal/destination"
	"latlng/tests/harness"
)

// A peer is one connection to a mock, which follows a script. The client may hang up at any point.
type peer struct {
	*net.TCPConn
	in *bufio.Reader
}

func (p peer) say(text string) { _, _ = io.WriteString(p, text) }

// hear reads up to the end of text.
func (p peer) hear(text string) {
	for heard := ""; !strings.HasSuffix(heard, text); {
		b, err := p.in.ReadByte()
		if err != nil {
			return
		}
		heard += string([]byte{b})
	}
}

// mock returns the address of a server that runs the script, and then waits for the client to hang up.
func mock(t *testing.T, script func(peer)) string {
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			socket, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer socket.Close()
				script(peer{socket, bufio.NewReader(socket)})
				_, _ = io.Copy(io.Discard, socket)
			}()
		}
	}()
	return listener.Addr().String()
}

// answer is a script that replies once it has heard the cue.
func answer(cue, reply string) func(peer) {
	return func(p peer) {
		p.hear(cue)
		p.say(reply)
	}
}

func natsAnswer(reply string) func(peer) {
	return func(p peer) {
		p.say("INFO {\"max_payload\":4096,\"headers\":true,\"proto\":1}\r\n")
		answer("PING\r\n", "PONG\r\n")(p)
		answer("van", reply)(p)
	}
}

func httpAnswer(reply string) func(peer) {
	return func(p peer) {
		if r, err := http.ReadRequest(p.in); err == nil {
			_, _ = io.Copy(io.Discard, r.Body)
			p.say(reply)
		}
	}
}

func amqpFrame(kind, channel byte, payload string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind, 0, channel}, uint32(len(payload)))) + payload + "\xce"
}

func amqpMethod(channel, class, id byte, fields string) string {
	return amqpFrame(1, channel, string([]byte{0, class, 0, id})+fields)
}

// amqpAnswer opens a connection, and a channel for a topic exchange, and replies to the first message.
func amqpAnswer(reply string) func(peer) {
	return func(p peer) {
		answer("\x09\x01", amqpMethod(0, 10, 10, "\x00\x09\x00\x00\x00\x00\x00\x00\x00\x05PLAIN\x00\x00\x00\x05en_US"))(p)
		answer("\x00\x0a\x00\x0b", amqpMethod(0, 10, 30, "\x00\x00\x00\x00\x00\x00\x00\x00"))(p)
		answer("\x00\x0a\x00\x28", amqpMethod(0, 10, 41, "\x00"))(p)
		answer("\x00\x14\x00\x0a", amqpMethod(1, 20, 11, "\x00\x00\x00\x00"))(p)
		answer("\x00\x28\x00\x0a", amqpMethod(1, 40, 11, ""))(p)
		answer("\x00\x55\x00\x0a", amqpMethod(1, 85, 11, ""))(p)
		answer("van", reply)(p)
	}
}

// Each mock stays connected, so a client that waited for all that was claimed would time out.
func TestMalformedReplies(t *testing.T) {
	const (
		amqp, sqs = "amqp://%s/q?type=topic", "sqs://k:s@r:1/q?endpoint=http://%s"
		huge      = "\x7f\xff\xff\xff\xff\xff\xff\xff"
	)
	endless := strings.Repeat("x", 2<<20)
	for name, c := range map[string]struct {
		url    string
		script func(peer)
		want   string
	}{
		"nats size":        {"nats://%s/s", natsAnswer("MSG x 1 900000000000000000\r\nab"), "malformed"},
		"nats header size": {"nats://%s/s?jetstream=on", natsAnswer("hmsg\tx 1 2 900000000 \r\nab"), "malformed"},
		"nats stray CR":    {"nats://%s/s", natsAnswer("MSG x 1 \r900000000000000000\r\nab"), "malformed"},
		"nats bare LF":     {"nats://%s/s", natsAnswer("INFO \nMSG x 1 2\r\nab\r\n"), "malformed"},
		"nats overrun":     {"nats://%s/s", natsAnswer("MSG x 1 1\r\nabc\r\n"), "malformed"},
		"nats error":       {"nats://%s/s", natsAnswer("-ERR " + endless), "malformed"},
		"nats greeting":    {"nats://%s/s", answer("", "INFO "+endless), "malformed"},
		"amqp frame":       {amqp, amqpAnswer("\x03\x00\x01\x7f\xff\xff\xff"), "malformed"},
		"amqp string":      {amqp, answer("\x09\x01", amqpMethod(0, 10, 10, "\x00\x09\x7f\xff\xff\xff")), "malformed"},
		"amqp tag":         {amqp, amqpAnswer(amqpMethod(1, 60, 80, huge+"\x01")), "malformed"},
		"amqp body":        {amqp, amqpAnswer(amqpMethod(1, 60, 50, "\x00\x00\x00\x00\x00") + amqpFrame(2, 1, "\x00\x3c\x00\x00"+huge+"\x00\x00")), "malformed"},
		"amqp flood":       {amqp, amqpAnswer(strings.Repeat(amqpMethod(0, 10, 61, ""), 10_000)), "malformed"},
		"kafka size":       {"kafka://%s/t", answer("latlng", "\x05\x00\x00\x00"), "invalid large response"},
		"mqtt size":        {"mqtt://%s/t", answer("latlng", "\x20\xff\xff\xff\x7f"), "exceeds limit"},
		"redis size":       {"redis://%s/c", answer("van", "$900000000000000000\r\nab"), "not Redis's"},
		"redis line":       {"redis://%s/c", answer("van", "-"+endless), "buffer full"},
		"grpc frame":       {"grpc://%s", answer("SM\r\n", "\xff\xff\xff\x04\x00\x00\x00\x00\x00"), "frame too large"},
		"http header":      {"http://%s", httpAnswer("HTTP/1.1 200 OK\r\nX: " + endless), ""},
		"sqs size":         {sqs, httpAnswer("HTTP/1.1 200 OK\r\nContent-Length: 900000000000000000\r\n\r\n" + endless), "too large"},
		"sqs no id":        {sqs, httpAnswer("HTTP/1.1 200 OK\r\nContent-Length: 19\r\n\r\n" + `{"Successful":[{}]}`), "malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			got := dial(t, fmt.Sprintf(c.url, mock(t, c.script))).try(harness.Patience, message("van", 0))[0]
			if got.Fault != destination.Unavailable && got.Fault != destination.Unreachable || !strings.Contains(got.Error, c.want) {
				t.Errorf("got %+v, want a failure with %q", got, c.want)
			}
		})
	}
}

func TestMQTTKeepsTheAcknowledgementsBeforeAHangUp(t *testing.T) {
	const sent, acknowledged = 100, 99
	addr := mock(t, func(p peer) {
		_, _ = packets.ReadPacket(p.in)
		p.say("\x20\x02\x00\x00")
		var acks []byte
		for range sent {
			if packet, err := packets.ReadPacket(p.in); err == nil {
				acks = binary.BigEndian.AppendUint16(append(acks, 0x40, 2), packet.Details().MessageID)
			}
		}
		p.say(string(acks[:min(len(acks), 4*acknowledged)]))
		_ = p.CloseWrite()
	})
	messages := make([]destination.Message, sent)
	for n := range messages {
		messages[n] = message("van", n)
	}
	for range 20 {
		for n, got := range dial(t, "mqtt://"+addr+"/t").try(harness.Patience, messages...) {
			if (got.Fault == destination.None) != (n < acknowledged) {
				t.Fatalf("message %d: %+v", n, got)
			}
		}
	}
}

func TestAKafkaSwitchWithoutAValueIsOff(t *testing.T) {
	for options, wantTLS := range map[string]bool{"ssl=": false, "ssl=off": false, "ssl=on": true} {
		first := make(chan byte, 16)
		addr := mock(t, func(p peer) {
			b, _ := p.in.ReadByte()
			first <- b
			p.Close()
		})
		dial(t, "kafka://"+addr+"/t?"+options).fail(message("van", 0), destination.Unreachable, "")
		if gotTLS := <-first == 0x16; gotTLS != wantTLS { // a handshake record
			t.Errorf("%s: TLS is %v", options, gotTLS)
		}
	}
}
