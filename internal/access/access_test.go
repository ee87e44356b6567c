package access

import (
	"errors"
	"strings"
	"testing"
)

var (
	root   = &User{Name: "root", Role: Admin}
	reader = &User{Name: "reader", Role: Read}
	tenant = &User{Name: "tenant", Role: Write, Collections: []string{"acme:*", "shared"}, Account: "acme"}
	warden = &User{Name: "warden", Role: Admin, Account: "acme"}
	nobody *User
)

func TestRights(t *testing.T) {
	for name, c := range map[string]struct{ got, want error }{
		"an open command needs no user":  {nobody.Allow(Anyone), nil},
		"a read needs a user":            {nobody.Allow(Read), ErrAuthRequired},
		"a collection needs a user":      {nobody.AllowKey(Anyone, []byte("a")), ErrAuthRequired},
		"a reader reads":                 {reader.AllowKey(Read, []byte("a")), nil},
		"a reader does not write":        {reader.AllowKey(Write, []byte("a")), ErrDenied},
		"a writer is no admin":           {tenant.Allow(Admin), ErrDenied},
		"the first pattern":              {tenant.AllowKey(Write, []byte("acme:fleet")), nil},
		"the second pattern":             {tenant.AllowKey(Read, []byte("shared")), nil},
		"a pattern matches a whole key":  {tenant.AllowKey(Read, []byte("shared2")), ErrDenied},
		"an admin reaches everything":    {root.AllowAll(Admin), nil},
		"a confined admin does not":      {warden.AllowAll(Admin), ErrDenied},
		"nor does one with patterns":     {(&User{Role: Admin, Collections: []string{"a"}}).AllowAll(Read), ErrDenied},
		"everything still needs a role":  {reader.AllowAll(Admin), ErrDenied},
		"everything still needs a login": {nobody.AllowAll(Anyone), ErrAuthRequired},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestVisibility(t *testing.T) {
	for _, c := range []struct {
		user         *User
		account, key string
		want         bool
	}{
		{nobody, "", "fleet", false},
		{reader, "acme", "fleet", true},
		{tenant, "acme", "acme:fleet", true},
		{tenant, "acme", "fleet", false},
		{tenant, "other", "acme:fleet", false},
		{tenant, "", "acme:fleet", false},
		{warden, "acme", "", true},
	} {
		if got := c.user.Sees(c.account, c.key); got != c.want {
			t.Errorf("%+v sees account %q, key %q: got %v", c.user, c.account, c.key, got)
		}
	}
}

func TestAccountFor(t *testing.T) {
	for _, c := range []struct {
		user        *User
		asked, want string
		err         error
	}{
		{root, "", "", nil}, {root, "acme", "acme", nil},
		{tenant, "", "acme", nil}, {tenant, "acme", "acme", nil}, {tenant, "other", "", ErrDenied},
		{nobody, "", "", ErrAuthRequired},
	} {
		if got, err := c.user.AccountFor(c.asked); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%+v asking for %q: got %q, %v", c.user, c.asked, got, err)
		}
	}
}

func policy(t *testing.T, c Credentials) *Policy {
	p, err := NewPolicy(c)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWhatGuardsEachPort(t *testing.T) {
	for _, c := range []struct {
		credentials Credentials
		resp, http  bool
	}{
		{Credentials{}, false, false},
		{Credentials{Password: "p"}, true, true},
		{Credentials{AdminToken: "t"}, false, true},
		{Credentials{Logins: []Login{{*reader, "p", ""}}}, true, true},
	} {
		p := policy(t, c.credentials)
		for port, want := range map[Port]bool{RESP: c.resp, HTTP: c.http} {
			if p.Guards(port) != want || p.Anonymous(port).IsAdmin() == want {
				t.Errorf("%+v, port %d: guarded %v, anonymous user %+v", c.credentials, port, p.Guards(port), p.Anonymous(port))
			}
		}
	}
}

func TestSigningIn(t *testing.T) {
	p := policy(t, Credentials{Password: "pass", AdminToken: "token", Logins: []Login{{*reader, "r", ""}, {*tenant, "t", ""}}})
	open := policy(t, Credentials{})
	who := func(u *User, err error) string {
		if u == nil && errors.Is(err, ErrInvalidPassword) {
			return "refused"
		}
		return u.Name
	}
	for i, c := range []struct{ got, want string }{
		{who(p.Login("", "pass")), DefaultUser},
		{who(p.Login(DefaultUser, "pass")), DefaultUser},
		{who(p.Login("reader", "r")), "reader"},
		{who(p.Login("tenant", "t")), "tenant"},
		{who(p.Login("reader", "t")), "refused"},
		{who(p.Login("reader", "pass")), "refused"},
		{who(p.Login("", "r")), "refused"},
		{who(p.Login("", "token")), "refused"},
		{who(p.Bearer("token")), DefaultUser},
		{who(p.Bearer("pass")), DefaultUser},
		{who(p.Bearer("r")), "refused"},
		{who(open.Login("", "")), "refused"},
		{who(open.Bearer("")), "refused"},
	} {
		if c.got != c.want {
			t.Errorf("attempt %d: got %s, want %s", i, c.got, c.want)
		}
	}
}

func TestBadLogins(t *testing.T) {
	for want, login := range map[string]Login{
		"name is missing":     {User{Role: Read}, "p", ""},
		"kept for":            {User{Name: DefaultUser, Role: Read}, "p", ""},
		"colon":               {User{Name: "a:b", Role: Read}, "p", ""},
		"twice":               {*reader, "p", ""},
		"password is missing": {*tenant, "", ""},
		"role is missing":     {User{Name: "a"}, "p", ""},
		"pattern is empty":    {User{Name: "a", Role: Read, Collections: []string{""}}, "p", ""},
	} {
		_, err := NewPolicy(Credentials{Logins: []Login{{*reader, "r", ""}, login}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", login, err, want)
		}
	}
}

func TestBothPasswordsWorkDuringARotation(t *testing.T) {
	p := policy(t, Credentials{
		Password: "p2", PreviousPassword: "p1", AdminToken: "t2", PreviousAdminToken: "t1",
		Logins: []Login{{User: *reader, Password: "r2", PreviousPassword: "r1"}, {User: *tenant, Password: "t"}},
	})
	for i, c := range []struct {
		name, password string
		right          bool
	}{{"", "p1", true}, {"", "p2", true}, {"reader", "r1", true}, {"reader", "r2", true}, {"", "t1", false}, {"tenant", "r1", false}, {"tenant", "", false}} {
		if _, err := p.Login(c.name, c.password); (err == nil) != c.right {
			t.Errorf("case %d: %v", i, err)
		}
	}
	for _, token := range []string{"t1", "t2", "p1"} {
		if _, err := p.Bearer(token); err != nil {
			t.Errorf("%s: %v", token, err)
		}
	}
}

func TestOnlyAUserWhoKeepsEveryRightIsRenewed(t *testing.T) {
	old := &User{Name: "u", Role: Write, Collections: []string{"a", "b"}, Account: "acme"}
	for _, c := range []struct {
		now  User
		kept bool
	}{
		{*old, true},
		{User{"u", Admin, nil, ""}, true},
		{User{"u", Write, []string{"c", "b", "a"}, "acme"}, true},
		{User{"v", Admin, nil, ""}, false},
		{User{"u", Read, nil, ""}, false},
		{User{"u", Write, []string{"a"}, "acme"}, false},
		{User{"u", Write, nil, "other"}, false},
	} {
		got := policy(t, Credentials{Logins: []Login{{User: c.now, Password: "p"}}}).Renew(RESP, old)
		if (got != nil) != c.kept || c.kept && got.Role != c.now.Role {
			t.Errorf("as %+v: got %+v", c.now, got)
		}
	}
	confined := policy(t, Credentials{AdminToken: "t", Logins: []Login{{User: *old, Password: "p"}}})
	root := policy(t, Credentials{}).Anonymous(RESP)
	if confined.Renew(RESP, &User{Name: "u", Role: Read, Account: "acme"}) != nil {
		t.Error("a user of all collections was renewed with some")
	}
	if confined.Renew(RESP, root) != nil || confined.Renew(HTTP, root) == nil || policy(t, Credentials{Password: "new"}).Renew(RESP, root) == nil {
		t.Error("the default user should last exactly as long as the port has a way to be it")
	}
}
