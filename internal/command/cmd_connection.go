package command

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/resp"
)

func init() {
	register(spec{
		name: "PING", arity: -1, flags: flagSubscribed, group: groupConnection,
		syntax: "[text]", summary: "Return PONG, or the text.",
		parse: parsePing,
	}, spec{
		name: "ECHO", arity: 2, group: groupConnection,
		syntax: "text", summary: "Return the text.",
		parse: parseEcho,
	}, spec{
		name: "QUIT", arity: -1, mode: modeSession, flags: flagSubscribed | flagImmediate, group: groupConnection,
		summary: "Close the connection, after its replies.",
		parse:   parseQuit,
	}, spec{
		name: "AUTH", arity: -2, mode: modeSession, group: groupConnection,
		syntax: "[user] password", summary: "Sign in.",
		notes: "Without a user, or with `default`, the password is `requirepass`.",
		parse: parseAuth, redact: redactFrom(1),
	}, spec{
		name: "HELLO", arity: -1, mode: modeSession, group: groupConnection,
		syntax: "[version [AUTH user password] [SETNAME name]]", summary: "Choose RESP2 or RESP3, and describe the server.",
		notes: "RESP3 has its own nulls and pushes, and maps for replies about the server. Objects, fields and search results " +
			"keep their RESP2 shapes, so code written for Tile38 still reads them when its client library upgrades the protocol.",
		parse: parseHello, redact: redactFrom(2),
	}, spec{
		name: "SELECT", arity: 2, role: access.Read, flags: flagNoScript, group: groupConnection,
		syntax: "index", summary: "Select database 0, the only one.",
		parse: parseSelect,
	}, spec{
		name: "RESET", arity: 1, mode: modeSession, flags: flagSubscribed | flagImmediate, group: groupConnection,
		summary: "Make the connection as new: signed out, unnamed, in RESP2, with no transaction, subscription or MONITOR.",
		parse:   plain(reset),
	}, spec{
		name: "OUTPUT", arity: -1, mode: modeSession, group: groupConnection,
		syntax: "[RESP | JSON]", summary: "Show or choose the format of replies.",
		notes: "In JSON every reply is one string: `{\"ok\":true,…,\"elapsed\":\"12µs\"}` or `{\"ok\":false,\"err\":\"…\",…}`. " +
			"What RESP reports as nil is an error there, such as `id not found`, and counts of changes are left out.",
		parse: parseOutput,
	}, spec{
		name: "TIMEOUT", arity: -3, role: access.Read, group: groupConnection,
		syntax: "seconds command [argument]...", summary: "Run a read or a script, and fail with `timeout` if it takes longer.",
		parse: parseTimeout,
	}, spec{
		name: "READONLY", arity: 2, role: access.Admin, mode: modeUnlocked, flags: flagGlobal, group: groupServer,
		syntax: "(YES | NO)", summary: "Refuse or accept writes from clients.",
		notes: "It is saved as the setting `read_only`, so it outlasts a restart. Objects still expire, and webhooks are still delivered.",
		parse: parseReadOnly,
	})
}

// done is a command whose parse function has checked all there is to it.
var done = runFunc(func(*call) error { return nil })

func parsePing(p *parser) command {
	given := p.More()
	var text []byte
	if given {
		text = p.Next()
	}
	return runFunc(func(x *call) error {
		switch w := x.reply; {
		case x.session != nil && x.session.subscribed() && !w.Format().JSON:
			w.Array()
			w.String("pong")
			w.Bulk(text)
			w.End()
		case given:
			w.Name("ping").Bulk(text)
		case w.Format().JSON:
			w.Name("ping").String("pong")
		default:
			w.Status("PONG")
		}
		return nil
	})
}

func parseEcho(p *parser) command {
	text := p.Next()
	return runFunc(func(x *call) error {
		x.reply.Name("echo").Bulk(text)
		return nil
	})
}

func parseQuit(p *parser) command {
	p.Rest()
	return runFunc(func(x *call) error {
		x.session.conn.Quit()
		return nil
	})
}

func parseAuth(p *parser) command {
	var name []byte
	if p.Len() > 1 {
		name = p.Next()
	}
	password := p.Next()
	return runFunc(func(x *call) error { return x.session.signIn(name, password) })
}

type hello struct {
	version        int // 0 keeps the current one
	auth, setName  bool
	user, password []byte
	name           string
}

func parseHello(p *parser) command {
	h := new(hello)
	if p.More() {
		if h.version = p.IntIn(math.MinInt, math.MaxInt); h.version != 2 && h.version != 3 {
			p.Fail(errors.New("NOPROTO unsupported protocol version"))
		}
	}
	for p.More() {
		switch {
		case p.Keyword("AUTH"):
			h.auth, h.user, h.password = true, p.Next(), p.Next()
		case p.Keyword("SETNAME"):
			h.setName, h.name = true, p.clientWord("Client names")
		default:
			p.Reject()
		}
	}
	return h
}

func (h *hello) run(x *call) error {
	s := x.session
	if h.auth {
		if err := s.signIn(h.user, h.password); err != nil {
			return err
		}
	}
	if !s.Authenticated() {
		return fmt.Errorf("NOAUTH %w: use AUTH first, or HELLO's AUTH option", access.ErrAuthRequired)
	}
	if h.setName {
		s.describe(func(c *clientInfo) { c.name = h.name })
	}
	w := x.reply
	if h.version != 0 {
		s.setFormat(resp.Format{RESP3: h.version == 3, JSON: w.Format().JSON})
	}
	w.Name("hello").Map()
	w.String("server")
	w.String("latlng")
	w.String("version")
	w.String(x.service.version)
	w.String("proto")
	w.Int(protocolVersion(w.Format()))
	w.String("id")
	w.Int(s.conn.ID())
	w.String("mode")
	w.String("standalone")
	w.String("role")
	w.String(pick(x.service.Replication().Leading, "master", "replica"))
	w.String("modules")
	w.Array()
	w.End()
	w.End()
	return nil
}

func protocolVersion(f resp.Format) int64 {
	if f.RESP3 {
		return 3
	}
	return 2
}

func (s *Session) setFormat(format resp.Format) {
	s.conn.SetFormat(format)
	s.describe(func(c *clientInfo) { c.format = s.conn.Writer().Format() })
}

func parseSelect(p *parser) command {
	if p.IntIn(math.MinInt, math.MaxInt) != 0 {
		p.Fail(errors.New("DB index is out of range"))
	}
	return done
}

func reset(x *call) error {
	s := x.session
	s.conn.UnsubscribeAll()
	s.service.monitors.remove(s.conn)
	s.login.Store(nil)
	s.listener.Store(nil)
	s.transaction = nil
	s.setFormat(resp.Format{})
	s.describe(func(c *clientInfo) { c.name, c.user = "", "" })
	x.reply.Status("RESET")
	return nil
}

func parseOutput(p *parser) command {
	if !p.More() {
		return runFunc(func(x *call) error {
			name := "resp"
			if x.reply.Format().JSON {
				name = "json"
			}
			x.reply.Name("output").String(name)
			return nil
		})
	}
	if p.Len() > 1 {
		p.Fail(args.ErrCount)
	}
	json := p.either("JSON", "RESP")
	return runFunc(func(x *call) error {
		x.session.setFormat(resp.Format{RESP3: x.reply.Format().RESP3, JSON: json})
		if x.reply.Format().JSON != json {
			return errors.New("HTTP, WebSocket and the native protocol carry only JSON")
		}
		return nil
	})
}

// either reads one of two keywords, and reports whether it was the first.
func (p *parser) either(first, second string) bool {
	if p.Keyword(first) {
		return true
	}
	if !p.Keyword(second) {
		p.Reject()
	}
	return false
}

// parseTimeout turns the step into that of the inner command.
func parseTimeout(p *parser) command {
	limit := p.Peek(0)
	timeout, words := p.Seconds(), p.step.words
	if timeout < 0 {
		p.Fail(args.Invalid(limit))
	}
	if p.Err() != nil {
		return nil
	}
	inner := p.Rest()
	spec, arguments, err := lookup(inner)
	if err == nil && (spec.name == "TIMEOUT" || spec.redact != nil || spec.mode == modeSession || joinsRun(spec)) {
		err = fmt.Errorf("timeout not supported for '%s'", strings.ToLower(spec.name))
	}
	if err != nil {
		p.Fail(err)
		return nil
	}
	p.step = p.prepareAs(spec, words, arguments)
	p.step.timeout = max(timeout, 1)
	p.Fail(p.step.err)
	return p.step.command
}

func parseReadOnly(p *parser) command {
	on := p.either("YES", "NO")
	return runFunc(func(x *call) error { return x.service.settings.SetReadOnly(on) })
}
