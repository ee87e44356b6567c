// Package access decides who a client is and what it may do.
//
// A [Policy] turns credentials into a [User]. All ports, scripts, transactions
// and listings then ask that User the same three questions: has it the role,
// is the collection one of its own, and is the hook or job of its account.
// Policies and users are immutable, so they need no lock. A [Throttle] slows the guessing of passwords.
package access

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"latlng/internal/lang/glob"
)

// The refusals. Front ends tell them apart with [errors.Is].
var (
	// ErrAuthRequired means that the client has yet to say who it is.
	ErrAuthRequired = errors.New("authentication required")
	// ErrInvalidPassword does not say whether the name or the secret was wrong.
	ErrInvalidPassword = errors.New("invalid password")
	// ErrDenied means that a known user lacks a right. It reads as Redis's error code.
	ErrDenied = errors.New("NOPERM")
)

// A Role is a level of rights. Each includes those below it, except that Read does not include Report.
type Role uint8

// The roles, in rising order.
const (
	Anyone Role = iota // needs no sign-in; no user has it
	Report             // may store positions, and read nothing
	Read
	Write
	Admin
)

var roleNames = [...]string{Anyone: "anyone", Report: "report", Read: "read", Write: "write", Admin: "admin"}

func (r Role) String() string { return roleNames[r] }

func (r Role) includes(other Role) bool { return r >= other && (r != Read || other != Report) }

// ParseRole reads the name of a role that a user can have.
func ParseRole(name string) (Role, error) {
	if i := slices.Index(roleNames[:], strings.ToLower(name)); i > int(Anyone) {
		return Role(i), nil
	}
	return Anyone, fmt.Errorf("role %q is not report, read, write or admin", name)
}

// A User is a client whose identity is known. It holds no secret.
// A nil *User is a client that has not signed in: every method accepts it, and grants nothing.
type User struct {
	Name        string
	Role        Role
	Collections []string // glob patterns; none means every collection
	Account     string   // when set, the only account whose hooks and jobs the user may touch
}

// Allow reports why the user may not do something that needs role.
func (u *User) Allow(role Role) error {
	switch {
	case role == Anyone:
		return nil
	case u == nil:
		return ErrAuthRequired
	case u.Role.includes(role):
		return nil
	case role == Report:
		role = Write // the next above the user's own that has the right
	}
	return fmt.Errorf("%w user %q needs the %s role", ErrDenied, u.Name, role)
}

// AllowKey is Allow for an action on one collection.
func (u *User) AllowKey(role Role, key []byte) error {
	if err := u.Allow(cmp.Or(role, Read)); err != nil {
		return err
	}
	if !u.SeesKey(key) {
		return fmt.Errorf("%w user %q has no access to collection %q", ErrDenied, u.Name, string(key))
	}
	return nil
}

// AllowAll is Allow for an action that reaches every collection and account,
// such as FLUSHDB, MONITOR or CONFIG SET. A confined user could escape by it.
func (u *User) AllowAll(role Role) error {
	if err := u.Allow(max(role, Read)); err != nil {
		return err
	}
	if u.Confined() {
		return fmt.Errorf("%w user %q is confined to some collections or an account", ErrDenied, u.Name)
	}
	return nil
}

// Confined reports whether any collection or account is hidden from the user.
func (u *User) Confined() bool {
	return u == nil || len(u.Collections) > 0 || u.Account != ""
}

// covers reports whether the user has every right of another. It compares patterns as text.
func (u *User) covers(other *User) bool {
	lacks := func(pattern string) bool { return !slices.Contains(u.Collections, pattern) }
	return u.Role.includes(other.Role) && (u.Account == "" || u.Account == other.Account) &&
		(len(u.Collections) == 0 || len(other.Collections) > 0 && !slices.ContainsFunc(other.Collections, lacks))
}

// IsAdmin reports whether the user has the admin role.
func (u *User) IsAdmin() bool { return u != nil && u.Role == Admin }

// SeesKey reports whether a collection is one of the user's.
func (u *User) SeesKey(key []byte) bool { return seesKey(u, key) }

// Sees reports whether a hook, channel, subscription or job is the user's to see.
// key is its collection; one that belongs to no single collection passes "",
// which only a user of all collections sees.
func (u *User) Sees(account, key string) bool {
	return seesKey(u, key) && (u.Account == "" || u.Account == account)
}

// AccountFor gives the account of a definition that the user makes, asking for
// the given account or, with "", for none in particular.
func (u *User) AccountFor(asked string) (string, error) {
	switch {
	case u == nil:
		return "", ErrAuthRequired
	case u.Account == "":
		return asked, nil
	case asked == "" || asked == u.Account:
		return u.Account, nil
	}
	return "", fmt.Errorf("%w user %q has no access to account %q", ErrDenied, u.Name, asked)
}

func seesKey[T string | []byte](u *User, key T) bool {
	if u == nil {
		return false
	}
	for _, pattern := range u.Collections {
		if glob.Match(pattern, key) {
			return true
		}
	}
	return len(u.Collections) == 0
}
