package command

import (
	"slices"

	"latlng/internal/access"
	"latlng/internal/transport"
	"latlng/resp"
)

// SwitchTransport implements transport.Host.
func (s *Session) SwitchTransport() transport.Session {
	s.describe(func(c *clientInfo) { c.format = resp.Format{JSON: true} })
	return transportSession{s}
}

// A transportSession is a Session as package transport sees it.
type transportSession struct{ *Session }

func (s transportSession) Settings() transport.Settings {
	c := s.service.settings.Current()
	return transport.Settings{
		On: c.ServesTransports(), Guarded: c.Access.Guards(access.RESP), AllowOrigins: c.HTTPAllowOrigins, ErrorsAre500: c.HTTP500Errors,
		BodyBytes: c.HTTPMaxBodySize, HeaderTime: c.HTTPHeaderTimeout, BodyTime: c.HTTPBodyTimeout,
	}
}

func (s transportSession) SignIn(name, password string) error {
	return s.signIn([]byte(name), []byte(password))
}

func (s transportSession) Check(words [][]byte) error {
	p := parser{service: s.service, user: s.user()}
	return p.prepare(words).err
}

func (s transportSession) Readable() error {
	if s.service.member == nil {
		return nil
	}
	return s.service.member.Readable()
}

func (s transportSession) Streaming() bool {
	monitors := s.service.monitors.conns.Load()
	return s.stopLive != nil || s.subscriptions() > 0 || monitors != nil && slices.Contains(*monitors, s.conn)
}
