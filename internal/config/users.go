package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"latlng/internal/access"
)

// users reads a TOML array of inline tables. It shows only the names.
func users(p *[]access.Login) value {
	return value{kindUsers, func(s string) (err error) {
		*p, err = parseUsers(cmp.Or(s, "[]"))
		return err
	}, func() string {
		var names []string
		for _, login := range *p {
			names = append(names, login.Name)
		}
		return strings.Join(names, ",")
	}}
}

func parseUsers(array string) ([]access.Login, error) {
	var doc struct {
		Users []struct {
			Name, Password, Role, Account string
			PreviousPassword              string    `toml:"previous_password"`
			Collections                   *[]string // a pointer tells an empty list from none
		}
	}
	err := toml.NewDecoder(strings.NewReader("users = " + array)).DisallowUnknownFields().Decode(&doc)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		key := unknown.Errors[0].Key()
		return nil, fmt.Errorf("a user has no member %q: want name, password, previous_password, role, collections or account", key[len(key)-1])
	}
	if err != nil {
		// The parser's message could quote a password.
		return nil, errors.New(`want a list of users such as [{name = "ana", password = "...", role = "read", collections = ["fleet"]}]`)
	}
	var logins []access.Login
	for i, u := range doc.Users {
		login := access.Login{User: access.User{Name: u.Name, Account: u.Account}, Password: u.Password, PreviousPassword: u.PreviousPassword}
		if login.Role, err = access.ParseRole(u.Role); err != nil {
			return nil, fmt.Errorf("user %d (%q): %w", i+1, u.Name, err)
		}
		if u.Collections != nil {
			if login.Collections = *u.Collections; len(login.Collections) == 0 {
				return nil, fmt.Errorf("user %d (%q): collections is empty: leave it out to allow every collection", i+1, u.Name)
			}
		}
		logins = append(logins, login)
	}
	return logins, nil
}
