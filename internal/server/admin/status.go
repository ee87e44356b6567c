package admin

import (
	"net/http"

	"latlng/internal/access"
	"latlng/internal/version"
)

// status is what the console needs to know of the server, and of whom it is talking to.
type status struct {
	Version string     `json:"version"`
	User    userStatus `json:"user"`
	RESP    respStatus `json:"resp"`
	Tiles   tiles      `json:"tiles,omitzero"` // only for those signed in, since a tile URL may hold a key

	Replication replication `json:"replication,omitzero"` // only in a cluster

	WritesRefused []string `json:"writes_refused,omitzero"` // the reasons, while there are any
}

type respStatus struct {
	Port uint16 `json:"port"`
	TLS  bool   `json:"tls"`
}

type replication struct {
	Role      string `json:"role"`
	Leader    string `json:"leader,omitzero"`
	LagMillis int64  `json:"lag_ms"`
}

type userStatus struct {
	Name     string `json:"name"`
	Role     string `json:"role"`
	SignedIn bool   `json:"signed_in"` // false where the port asks for no credential
}

type tiles struct {
	URL         string `json:"url"`
	Attribution string `json:"attribution,omitzero"`
}

func serveStatus(x *exchange) error {
	s := status{
		Version: version.String(),
		RESP:    respStatus{x.handler.config.RESPPort, x.settings.TLSCertFile != ""},
		User:    userStatus{x.user.Name, x.user.Role.String(), x.settings.Access.Guards(access.HTTP)},
	}
	if x.settings.ConsoleTileURL != "" {
		s.Tiles = tiles{x.settings.ConsoleTileURL, x.settings.ConsoleTileAttribution}
	}
	if member := x.handler.config.Commands.Member(); member != nil {
		node := member.Status()
		if s.Replication = (replication{"follower", node.Leader, node.Lag.Milliseconds()}); node.Leading {
			s.Replication.Role = "leader"
		}
	}
	queueFull, diskFull := x.handler.config.Engine.Refusing()
	if queueFull {
		s.WritesRefused = append(s.WritesRefused, "queue_full")
	}
	if diskFull {
		s.WritesRefused = append(s.WritesRefused, "disk_full")
	}
	return x.reply(http.StatusOK, s)
}
