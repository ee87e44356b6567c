package command

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/url"
	"time"

	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/resp"
)

func init() {
	register(spec{
		name: "CLIENT ID", arity: 2, role: access.Read, mode: modeSession, group: groupConnection,
		summary: "Return the connection's id.",
		parse: plain(func(x *call) error {
			x.reply.Name("id").Int(x.session.conn.ID())
			return nil
		}),
	}, spec{
		name: "CLIENT GETNAME", arity: 2, role: access.Read, mode: modeSession, group: groupConnection,
		summary: "Return the connection's name.",
		parse:   plain(clientGetName),
	}, spec{
		name: "CLIENT SETNAME", arity: 3, role: access.Read, mode: modeSession, group: groupConnection,
		syntax: "name", summary: "Name the connection.",
		parse: parseClientSetName,
	}, spec{
		name: "CLIENT SETINFO", arity: 4, role: access.Read, mode: modeSession, group: groupConnection,
		syntax: "(LIB-NAME name | LIB-VER version)", summary: "Say which library the client uses.",
		parse: parseClientSetInfo,
	}, spec{
		name: "CLIENT INFO", arity: 2, role: access.Read, mode: modeSession, group: groupConnection,
		summary: "Describe the connection.",
		parse: plain(func(x *call) error {
			writeClients(x.reply, []*resp.Conn{x.session.conn})
			return nil
		}),
	}, spec{
		name: "CLIENT LIST", arity: 2, role: access.Admin, mode: modeSession, flags: flagGlobal, group: groupConnection,
		summary: "Describe every connection.",
		parse: plain(func(x *call) error {
			writeClients(x.reply, x.service.server.Conns())
			return nil
		}),
	}, spec{
		name: "CLIENT KILL", arity: -3, role: access.Admin, mode: modeSession, flags: flagGlobal, group: groupConnection,
		syntax: "(address | ADDR address | ID id)", summary: "Close a connection.",
		parse: parseClientKill,
	}, spec{
		name: "CLIENT TRACKING", arity: -3, role: access.Read, mode: modeSession, group: groupConnection,
		syntax: "(ON OPTIN [NOLOOP] | OFF)", summary: "Accept the opt-in tracking that some clients turn on as they connect.",
		notes: "Nothing can be opted in: there is no CLIENT CACHING, and no invalidation is ever sent. Other modes are refused, since they would leave a cache stale.",
		parse: parseClientTracking,
	})
}

// clientInfo is what other connections may know of a session.
type clientInfo struct {
	name, user              string
	library, libraryVersion string
	format                  resp.Format
}

const maxClientWord = 1024

//nolint:staticcheck // Tile38's words.
var errClientSyntax = errors.New("Syntax error, try CLIENT (LIST | KILL | GETNAME | SETNAME)")

func (s *Session) describe(change func(*clientInfo)) {
	info := *s.client.Load()
	change(&info)
	s.client.Store(&info)
}

// clientWord reads text that must not break a line of CLIENT LIST.
func (p *parser) clientWord(what string) string {
	word := p.Next()
	if len(word) > maxClientWord {
		p.Fail(args.InvalidBecause(word, fmt.Sprintf("longer than %d bytes", maxClientWord)))
	}
	if bytes.ContainsFunc(word, func(r rune) bool { return r < '!' || r > '~' }) {
		p.Fail(errors.New(what + " cannot contain spaces, newlines or special characters."))
	}
	return string(word)
}

func clientGetName(x *call) error {
	if name := x.session.client.Load().name; name != "" || x.reply.Format().JSON {
		x.reply.Name("name").String(name)
	} else {
		x.reply.Null()
	}
	return nil
}

func parseClientSetName(p *parser) command {
	name := p.clientWord("Client names")
	return runFunc(func(x *call) error {
		x.session.describe(func(c *clientInfo) { c.name = name })
		return nil
	})
}

func parseClientSetInfo(p *parser) command {
	isName := p.either("LIB-NAME", "LIB-VER")
	text := p.clientWord("Library names and versions")
	return runFunc(func(x *call) error {
		x.session.describe(func(c *clientInfo) {
			if isName {
				c.library = text
			} else {
				c.libraryVersion = text
			}
		})
		return nil
	})
}

// writeClients writes a line for each connection, or in JSON an object.
func writeClients(w *resp.Writer, conns []*resp.Conn) {
	var lines []byte
	w.Extra("list").Array()
	for _, conn := range conns {
		s := conn.Handler().(*Session)
		info, age := s.client.Load(), int64(time.Since(s.opened).Seconds())
		user := info.user
		if user == "" {
			user = access.DefaultUser
		}
		lines = fmt.Appendf(lines, "id=%d addr=%s laddr=%s name=%s age=%d db=0 sub=%d psub=%d user=%s resp=%d lib-name=%s lib-ver=%s\n",
			conn.ID(), conn.RemoteAddr(), conn.LocalAddr(), info.name, age,
			conn.Subscriptions(resp.ByName), conn.Subscriptions(resp.ByPattern),
			url.PathEscape(user), protocolVersion(info.format), info.library, info.libraryVersion)
		w.Record()
		w.Name("id").Int(conn.ID())
		w.Name("addr").String(conn.RemoteAddr().String())
		w.Name("name").String(info.name)
		w.Name("age").Int(age)
		w.Name("user").String(user)
		w.End()
	}
	w.End()
	w.Bulk(lines)
}

func parseClientKill(p *parser) command {
	var id int64
	var address string
	switch {
	case p.Len() > 1 && p.Keyword("ID"):
		id = int64(p.IntIn(1, math.MaxInt))
	case p.Len() == 1 || p.Keyword("ADDR"):
		address = string(p.Next())
	default:
		p.Reject()
	}
	return runFunc(func(x *call) error {
		for _, conn := range x.service.server.Conns() {
			switch {
			case conn.ID() != id && conn.RemoteAddr().String() != address:
				continue
			case conn == x.session.conn:
				conn.Quit()
			default:
				conn.Close()
			}
			return nil
		}
		return errors.New("No such client") //nolint:staticcheck // Redis's words.
	})
}

func parseClientTracking(p *parser) command {
	on, optIn := p.either("ON", "OFF"), false
	for on && p.More() {
		if p.Keyword("OPTIN") {
			optIn = true
		} else if !p.Keyword("NOLOOP") {
			p.Reject()
		}
	}
	if on && !optIn {
		p.Fail(errors.New("client-side caching is not supported: tracking can only be turned on with OPTIN"))
	}
	return done
}
