package command

import (
	"cmp"
	"log/slog"
	"sync/atomic"

	"latlng/internal/access"
)

func (s *Session) signIn(name, password []byte) error {
	settings := s.service.settings.Current()
	user, err := s.service.throttle.SignIn(s.conn.RemoteAddr().String(), string(name)+":"+string(password), func() (*access.User, error) {
		return settings.Access.Login(string(name), string(password))
	})
	if err != nil {
		return err
	}
	if s.service.admit(user, byName["MONITOR"]) != nil {
		s.service.monitors.remove(s.conn)
	}
	s.login.Store(user)
	s.listener.Store(user)
	s.describe(func(c *clientInfo) { c.user = user.Name })
	// A reload since the password was checked found no user here to sign out.
	if now := s.service.settings.Current(); now.Reloads != settings.Reloads {
		s.renew(now.Access)
	}
	return nil
}

// listenAs notes whose rights the connection's pushes rest on, before it asks for any.
func (s *Session) listenAs(user *access.User) {
	s.listener.Store(user)
	// The request may have begun before a reload that has removed or changed its user.
	if user == nil {
		s.conn.Close()
	} else if s.user() != user {
		s.renew(s.service.settings.Current().Access)
	}
}

// SignOut closes the connections of the users whom a policy does not renew, and gives the rest their new rights.
func (s *Service) SignOut(policy *access.Policy) {
	for _, conn := range s.server.Conns() {
		conn.Handler().(*Session).renew(policy)
	}
}

// renew may be called by any goroutine.
func (s *Session) renew(policy *access.Policy) {
	for _, held := range []*atomic.Pointer[access.User]{&s.login, &s.listener} {
		old := held.Load()
		if old == nil {
			continue
		}
		// If the swap fails the client has just signed in again, and has seen the new policy itself.
		if user := policy.Renew(access.RESP, old); held.CompareAndSwap(old, user) && user == nil {
			s.conn.Close()
			s.service.logger.Warn("closed a connection", "reason", access.SignedOut, "id", s.conn.ID(), "addr", s.conn.RemoteAddr().String(), "", s)
			return
		}
	}
}

// LogValue says who the client is. Any goroutine may call it.
func (s *Session) LogValue() slog.Value {
	info := s.client.Load()
	return slog.GroupValue(slog.String("user", cmp.Or(info.user, access.DefaultUser)), slog.String("name", info.name))
}
