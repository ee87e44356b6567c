package command

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"latlng/aof"
	"latlng/internal/access"
	"latlng/internal/config"
	"latlng/internal/engine"
	"latlng/webhook"
)

// withUsers guards the server. Everyone's password is "pw".
func withUsers(c *config.Config) {
	c.RequirePass = "pw"
	for _, u := range []access.User{
		{Name: "reader", Role: access.Read},
		{Name: "writer", Role: access.Write},
		{Name: "vans", Role: access.Admin, Collections: []string{"van*"}},
		{Name: "acme", Role: access.Write, Account: "acme"},
		{Name: "zenith", Role: access.Write, Account: "zenith"},
	} {
		c.Users = append(c.Users, access.Login{User: u, Password: "pw"})
	}
}

// A testServer is a Service on a memory engine, unless its settings say otherwise, listening on loopback.
type testServer struct {
	*Service
	t    testing.TB
	addr string
}

func start(tb testing.TB, changes ...func(*config.Config)) *testServer {
	settings := config.Default()
	settings.Storage = config.StorageMemory
	for _, change := range changes {
		change(&settings)
	}
	store, err := config.NewStore(settings)
	if err != nil {
		tb.Fatal(err)
	}
	log := aof.NewMemory()
	if settings.Storage == config.StorageAOF {
		if log, err = aof.Open(aof.Options{Dir: settings.Dir, Sync: aof.SyncEverySecond}); err != nil {
			tb.Fatal(err)
		}
	}
	return startOn(tb, log, store)
}

func startOn(tb testing.TB, log aof.Log, store *config.Store) *testServer {
	outbox := webhook.DefaultConfig()
	if _, fuzzing := tb.(*testing.F); fuzzing {
		// A fuzzer makes up addresses.
		outbox.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }
	}
	channels := new(Channels)
	db, err := engine.Open(engine.Config{Log: log, Outbox: outbox, Publisher: channels})
	if err != nil {
		tb.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	service := New(Config{Engine: db, Channels: channels, Settings: store, Logger: slog.New(slog.DiscardHandler), Version: "1.2.3"})
	var serving sync.WaitGroup
	serving.Go(func() { service.RESP().Serve(listener) })
	tb.Cleanup(func() {
		if err := service.RESP().Shutdown(context.Background()); err != nil {
			tb.Error(err)
		}
		serving.Wait()
		if err := db.Close(context.Background()); err != nil {
			tb.Error(err)
		}
	})
	return &testServer{service, tb, listener.Addr().String()}
}

type testClient struct {
	net.Conn
	t  testing.TB
	in *bufio.Reader
}

func (s *testServer) dial() *testClient {
	conn, err := net.Dial("tcp", s.addr)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	return &testClient{conn, s.t, bufio.NewReader(conn)}
}

// send sends inline commands, one a line.
func (c *testClient) send(lines string) {
	if _, err := io.WriteString(c, lines+"\r\n"); err != nil {
		c.t.Fatal(err)
	}
}

func (c *testClient) do(line string) string {
	c.send(line)
	return c.read()
}

// read returns the next reply on one line: +status, -error, 1, 'string', nil,
// [array], {map}, >[push], or (closed).
func (c *testClient) read() string {
	_ = c.SetReadDeadline(time.Now().Add(20 * time.Second))
	line, err := c.in.ReadString('\n')
	if err == io.EOF {
		return "(closed)"
	} else if err != nil {
		c.t.Fatal(err)
	}
	kind, text := line[0], strings.TrimSuffix(line[1:], "\r\n")
	n, _ := strconv.Atoi(text)
	switch {
	case kind == '+' || kind == '-':
		return string(kind) + text
	case kind == ':':
		return text
	case kind == '_' || n < 0:
		return "nil"
	case kind == '$':
		body := make([]byte, n+2)
		if _, err := io.ReadFull(c.in, body); err != nil {
			c.t.Fatal(err)
		}
		return "'" + strings.NewReplacer("\r", `\r`, "\n", `\n`).Replace(string(body[:n])) + "'"
	case kind == '%':
		n *= 2
	}
	items := make([]string, n)
	for i := range items {
		items[i] = c.read()
	}
	return fmt.Sprintf(map[byte]string{'*': "[%s]", '%': "{%s}", '>': ">[%s]"}[kind], strings.Join(items, " "))
}
