package tests

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"latlng/tests/harness"
)

func userTable(name, role string) string {
	return fmt.Sprintf("[[users]]\nname = %q\npassword = 'pw'\nrole = %q\n", name, role)
}

// openStreams opens one of each kind of connection that waits for the server. With no name they are anonymous.
func openStreams(t *testing.T, server *harness.Server, name string) (streams []io.Reader) {
	for _, command := range [][]any{{"SUBSCRIBE", "news"}, {"PSUBSCRIBE", "*"}, {"NEARBY", "fleet", "FENCE", "POINT", 1, 2, 3}, {"MONITOR"}} {
		c := server.Dial()
		if name != "" {
			c.Do("AUTH", name, "pw")
		}
		c.Do(command...)
		streams = append(streams, c)
	}
	return append(streams, openEvents(t, server, "/channels/news/events", name, "pw"), openEvents(t, server, "/collections/fleet/events", name, "pw"))
}

func wantAllClosed(t *testing.T, streams []io.Reader) {
	t.Helper()
	for i, stream := range streams {
		if _, err := io.ReadAll(stream); os.IsTimeout(err) {
			t.Fatalf("stream %d is still open", i)
		}
	}
}

func TestAUserWhoIsRemovedOrLosesRightsIsSignedOut(t *testing.T) {
	t.Parallel()
	server := startReloadable(t, "")
	anonymous := openStreams(t, server.Server, "")
	server.reloadWith(userTable("gone", "admin") + userTable("demoted", "admin") + userTable("promoted", "read"))
	wantAllClosed(t, anonymous)

	idle, promoted, subscriber := server.Dial(), server.Dial(), server.Dial()
	idle.Do("AUTH", "gone", "pw")
	promoted.Do("AUTH", "promoted", "pw")
	subscriber.Do("AUTH", "promoted", "pw")
	subscriber.Do("SUBSCRIBE", "news")
	events := openEvents(t, server.Server, "/channels/news/events", "promoted", "pw")
	promoted.WantError("NOPERM", "PUBLISH", "news", "hello")
	doomed := append(openStreams(t, server.Server, "gone"), openStreams(t, server.Server, "demoted")...)

	log := server.reloadWith(userTable("demoted", "read") + userTable("promoted", "write"))
	wantAllClosed(t, append(doomed, idle))
	expect(t, "[7 6 0]")([]int{strings.Count(log, "user=gone"), strings.Count(log, "user=demoted"), strings.Count(log, "user=promoted")}, nil)
	server.Dial().WantError("invalid password", "AUTH", "gone", "pw")
	server.Dial().Do("AUTH", "demoted", "pw")
	promoted.Do("PUBLISH", "news", "hello")
	expect(t, "[message news hello]")(subscriber.Receive(), nil)
	wantRead(t, events, "data: hello\n\n")
}

func TestGuessingOnEitherPortShutsOutOnlyItsAddress(t *testing.T) {
	t.Parallel()
	for port, guess := range map[string]func(s *harness.Server, i int){
		"RESP": func(s *harness.Server, i int) { fmt.Fprintf(s.Dial(), "AUTH guess%d\r\n", i) },
		"HTTP": func(s *harness.Server, i int) {
			fmt.Fprintf(harness.Dial(t, s.AdminAddr, nil), "GET /status HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer guess%d\r\n\r\n", i)
		},
	} {
		t.Run(port, func(t *testing.T) {
			t.Parallel()
			server := harness.Start(t, "--requirepass", "pw")
			dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}
			elsewhere, err := dialer.Dial("tcp", server.Addr)
			if err != nil {
				t.Skipf("loopback has only one address here: %v", err)
			}
			defer elsewhere.Close()
			signedIn, guesses := server.Dial(), 0
			signedIn.Do("AUTH", "pw")
			// The refusal lasts only while guesses keep coming, so a busy machine may need several floods.
			afterFlood := func(refused func() bool) {
				harness.Eventually(t, "the right password to be refused", func() bool {
					for range 40 {
						guesses++
						guess(server, guesses)
					}
					server.WaitLog("slowing down wrong passwords")
					expect(t, "<nil>")(nil, elsewhere.SetDeadline(time.Now().Add(harness.Patience)))
					fmt.Fprint(elsewhere, "AUTH pw\r\n")
					wantRead(t, elsewhere, "+OK\r\n")
					signedIn.Want(0, "DBSIZE")
					return refused()
				})
			}
			afterFlood(func() bool {
				return server.HTTP("GET", "/status", "", "Authorization: Bearer pw").Status == http.StatusTooManyRequests
			})
			afterFlood(func() bool {
				_, err := server.Dial().Try("HELLO", 2, "AUTH", "default", "pw")
				return err != nil && strings.Contains(err.Error(), "too many wrong passwords")
			})
		})
	}
}
