package command

import (
	"strings"
	"testing"

	"latlng/internal/access"
	"latlng/internal/config"
)

func TestTheReportRoleOnlySetsPoints(t *testing.T) {
	user := access.User{Name: "phones", Role: access.Report, Collections: []string{"vans"}}
	s := start(t, func(c *config.Config) { c.Users = []access.Login{{User: user, Password: "pw"}} })
	c := s.dial()
	for _, line := range []string{"AUTH phones pw", "SET vans a FIELD n 1 EX 60 AT 1000 POINT 1 2", "PING"} {
		if c.send(line); !strings.HasPrefix(c.read(), "+") {
			t.Errorf("%s was refused", line)
		}
	}
	refused := []string{"SET cars a POINT 1 2", "SET vans a STRING x", "SET vans a BOUNDS 1 1 2 2", "SET vans a POINT 1 2 RETURN", "SET vans a NX POINT 1 2"}
	for _, row := range rows {
		if row.role > access.Report {
			refused = append(refused, row.name+strings.Repeat(" vans", max(row.arity, -row.arity)-len(strings.Fields(row.name))))
		}
	}
	for _, line := range refused {
		c.send(line)
		if reply := c.read(); !strings.HasPrefix(reply, "-NOPERM") {
			t.Errorf("%s: %s", line, reply)
		}
	}
}
