package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Port is one of the server's two ways in.
type Port uint8

// The ports.
const (
	RESP Port = iota
	HTTP
)

// DefaultUser names whoever gives the server's password or token, and everyone on an unguarded port.
const DefaultUser = "default"

// A Login is a named user and its passwords.
type Login struct {
	User
	Password         string
	PreviousPassword string // also accepted, during a rotation
}

// Credentials are the secrets that a server accepts. An empty one is not set.
type Credentials struct {
	Password   string // guards every port
	AdminToken string // guards the HTTP port, and opens only that
	// These are accepted beside the two above, during a rotation.
	PreviousPassword, PreviousAdminToken string

	Logins []Login
}

// A Policy checks credentials.
type Policy struct {
	root     *User
	password []secret
	token    []secret
	named    []secret
	byName   map[string]*User
}

// A secret holds digests, so that comparing one takes the same time whatever its length.
type secret struct {
	name, password [sha256.Size]byte
	user           *User
}

// NewPolicy checks the logins. Its errors never quote a secret.
func NewPolicy(c Credentials) (*Policy, error) {
	p := &Policy{root: &User{Name: DefaultUser, Role: Admin}, byName: map[string]*User{}}
	p.password = secretsOf(p.root, c.Password, c.PreviousPassword)
	p.token = secretsOf(p.root, c.AdminToken, c.PreviousAdminToken)
	for i, login := range c.Logins {
		if err := login.check(c.Logins[:i]); err != nil {
			return nil, fmt.Errorf("user %d (%q): %w", i+1, login.Name, err)
		}
		user := login.User
		p.named = append(p.named, secretsOf(&user, login.Password, login.PreviousPassword)...)
		p.byName[user.Name] = &user
	}
	return p, nil
}

func (l Login) check(earlier []Login) error {
	switch {
	case l.Name == "":
		return errors.New("name is missing")
	case l.Name == DefaultUser:
		return errors.New("this name is kept for requirepass")
	case strings.Contains(l.Name, ":"):
		return errors.New("a name cannot have a colon, which ends the name in HTTP's Basic scheme")
	case slices.ContainsFunc(earlier, func(other Login) bool { return other.Name == l.Name }):
		return errors.New("the name is used twice")
	case l.Password == "":
		return errors.New("password is missing")
	case l.Role == Anyone:
		return errors.New("role is missing")
	case slices.Contains(l.Collections, ""):
		return errors.New("a collection pattern is empty")
	}
	return nil
}

func secretsOf(u *User, passwords ...string) (secrets []secret) {
	for _, password := range passwords {
		if password != "" {
			secrets = append(secrets, newSecret(u, password))
		}
	}
	return secrets
}

func newSecret(u *User, password string) secret {
	return secret{sha256.Sum256([]byte(u.Name)), sha256.Sum256([]byte(password)), u}
}

// Guards reports whether a client of the port must sign in.
func (p *Policy) Guards(port Port) bool {
	return len(p.password) > 0 || len(p.named) > 0 || port == HTTP && len(p.token) > 0
}

// Anonymous is the user of a client that has not signed in: an admin on an unguarded port, else nil.
// Ask for each command, since a password can be set while a client is connected.
func (p *Policy) Anonymous(port Port) *User {
	if p.Guards(port) {
		return nil
	}
	return p.root
}

// Login checks AUTH, HELLO's AUTH and HTTP's Basic scheme. An empty name means [DefaultUser].
func (p *Policy) Login(name, password string) (*User, error) {
	if name == "" {
		name = DefaultUser
	}
	return find(name, password, p.password, p.named)
}

// Bearer checks an HTTP bearer token: the admin token or the server's password.
func (p *Policy) Bearer(token string) (*User, error) {
	return find(DefaultUser, token, p.token, p.password)
}

// SignedOut is what the log says of a connection whose user is not renewed.
const SignedOut = "its user has been removed, or has lost rights"

// Renew returns what has become of a user who signed in at a port under an earlier policy. It is nil
// if the user is gone or has lost any right, for an open stream may rest on that right.
func (p *Policy) Renew(port Port, old *User) *User {
	current := p.byName[old.Name]
	if old.Name == DefaultUser && (!p.Guards(port) || len(p.password) > 0 || port == HTTP && len(p.token) > 0) {
		current = p.root
	}
	if current == nil || !current.covers(old) {
		return nil
	}
	return current
}

// find compares with every secret, so that its time does not tell which names exist.
func find(name, password string, groups ...[]secret) (*User, error) {
	given := newSecret(&User{Name: name}, password)
	var found *User
	for _, s := range slices.Concat(groups...) {
		if subtle.ConstantTimeCompare(s.name[:], given.name[:])&subtle.ConstantTimeCompare(s.password[:], given.password[:]) == 1 {
			found = s.user
		}
	}
	if found == nil {
		return nil, ErrInvalidPassword
	}
	return found, nil
}
