package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/gomodule/redigo/redis"

	"latlng/internal/cli/geofile"
)

const (
	// pipelineDepth is how many rows may await replies: enough to share each of the server's syncs widely.
	pipelineDepth = 16384
	// maxRefusals in a row mean that the server will take nothing, as when it is read-only or full.
	maxRefusals = 100
)

// A pipeline sends rows as SET commands, while another goroutine reads the
// replies and settles the rows in the order of the file.
type pipeline struct {
	conn    redis.Conn
	key     any // boxed once
	args    []any
	pending chan outcome  // each awaits a reply, unless it has an error and so was never sent
	stop    chan struct{} // closed when no more rows should be sent
	done    chan struct{} // closed when no more will be settled
	err     error         // why; read after done
}

// An outcome is what became of a row.
type outcome struct {
	line int
	at   time.Time
	late bool // its object has a later time, and so did not move
	err  error
}

var errStopped = errors.New("the pipeline has stopped")

func startPipeline(conn redis.Conn, key string, settle func(outcome)) *pipeline {
	p := &pipeline{conn: conn, key: key, pending: make(chan outcome, pipelineDepth), stop: make(chan struct{}), done: make(chan struct{})}
	go p.receive(settle)
	return p
}

// send returns errStopped if the pipeline has failed, and finish then says why.
func (p *pipeline) send(row *geofile.Row) error {
	select {
	case <-p.stop:
		return errStopped
	default:
	}
	// A failed write closes the connection, and receive reports it with its line.
	if row.Err == nil {
		_ = p.conn.Send("SET", p.arguments(&row.Object)...)
	}
	if len(p.pending) == cap(p.pending) {
		_ = p.conn.Flush() // the reply that would make room may be to a command still in the buffer
	}
	select {
	case p.pending <- outcome{line: row.Line, at: row.At, err: row.Err}:
		return nil
	case <-p.done:
		return errStopped
	}
}

func (p *pipeline) arguments(o *geofile.Object) []any {
	p.args = append(p.args[:0], p.key, o.ID)
	for _, f := range o.Fields {
		p.args = append(p.args, "FIELD", f.Name, f.Argument())
	}
	if !o.At.IsZero() {
		p.args = append(p.args, "AT", o.At.UTC().Format(time.RFC3339Nano))
	}
	// The server parses POINT faster than GeoJSON.
	switch point, _, hasZ, bare := o.Geometry.Bare(); {
	case o.IsText:
		p.args = append(p.args, "STRING", o.Text)
	case bare && !hasZ:
		p.args = append(p.args, "POINT", point.Lat, point.Lon)
	default:
		p.args = append(p.args, "OBJECT", o.Geometry.AppendJSON(nil))
	}
	return p.args
}

func (p *pipeline) receive(settle func(outcome)) {
	defer close(p.done)
	refusals := 0
	for row := range p.pending {
		if row.err != nil {
			settle(row)
			continue
		}
		reply, err := p.conn.Receive()
		switch _, refused := errors.AsType[redis.Error](err); {
		case err == nil:
			refusals, row.late = 0, reply == nil
			settle(row)
		case !refused:
			p.err = geofile.AtLine(row.line, fmt.Errorf("lost the connection, so rows from here on may not be stored: %w", err))
			return
		case p.err == nil:
			row.err = fmt.Errorf("the server refused it: %w", err)
			settle(row)
			if refusals++; refusals == maxRefusals {
				p.err = geofile.AtLine(row.line, fmt.Errorf("the server refused %d rows on end, so later rows may not be stored: %w", refusals, err))
				close(p.stop)
			}
		}
	}
}

// finish waits for the replies to all that was sent.
func (p *pipeline) finish() error {
	_ = p.conn.Flush()
	close(p.pending)
	<-p.done
	return p.err
}
