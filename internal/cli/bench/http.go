package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

// moveOverHTTP makes the moves of move, in requests of several positions. Each connection has one in flight.
func moveOverHTTP(conns, batch, moves int) func(*trial) (outcome, error) {
	return func(t *trial) (outcome, error) {
		if t.server.AdminAddr == "" {
			return outcome{}, errNoAdminAddr
		}
		c, err := t.populate(200_000)
		if err != nil {
			return outcome{}, err
		}
		lines, requests := make([][][]byte, conns), make([][][]byte, conns)
		for range t.repeats(moves) {
			vehicle := c.advance()
			p, conn := c.vehicles[vehicle], &lines[vehicle%conns]
			*conn = append(*conn, fmt.Appendf(nil, `{"id":%q,"lat":%s,"lon":%s}`, vehicleID(vehicle), degrees(p.lat), degrees(p.lon)))
		}
		for i := range conns {
			for part := range slices.Chunk(lines[i], batch) {
				request, err := t.server.encodePost("/collections/"+url.PathEscape(c.key)+"/objects", bytes.Join(part, []byte("\n")))
				if err != nil {
					return outcome{}, err
				}
				requests[i] = append(requests[i], request)
			}
		}

		start, errs := time.Now(), make([]error, conns)
		var players sync.WaitGroup
		for i := range conns {
			players.Go(func() { errs[i] = t.post(requests[i]) })
		}
		players.Wait()
		found := single(float64(t.repeats(moves)) / time.Since(start).Seconds())
		if err := cmp.Or(errs...); err != nil {
			return found, err
		}
		found.answer, err = t.census(c)
		return found, err
	}
}

var errNoAdminAddr = errors.New("name the server's HTTP port with --admin-addr")

// encodePost returns a request as it is sent, so that sending it costs the client little.
func (s *Server) encodePost(path string, body []byte) ([]byte, error) {
	r, err := http.NewRequest(http.MethodPost, "http://"+s.AdminAddr+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/x-ndjson")
	if s.User != "" {
		r.SetBasicAuth(s.User, s.Password)
	} else if token := cmp.Or(s.Password, s.Token); token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	var wire bytes.Buffer
	err = r.Write(&wire)
	return wire.Bytes(), err
}

// post sends requests over one connection, each after the reply to the one before.
func (t *trial) post(requests [][]byte) error {
	conn, err := t.server.connect(t.ctx, t.server.AdminAddr)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(replyTimeout)); err != nil {
		return err
	}
	in := bufio.NewReader(conn)
	for _, request := range requests {
		if _, err := conn.Write(request); err != nil {
			return err
		}
		response, err := http.ReadResponse(in, nil)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(response.Body)
		if err := cmp.Or(err, response.Body.Close(), t.ctx.Err()); err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %.200s", response.Status, bytes.TrimSpace(body))
		}
	}
	return nil
}
