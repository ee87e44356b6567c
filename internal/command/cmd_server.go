package command

import (
	"errors"
	"runtime/debug"

	"latlng/internal/access"
)

var errNoFollowing = errors.New("latlng replicates by a replicated log, not by following another server or copying its file")

func init() {
	register(spec{
		name: "HEALTHZ", arity: 1, role: access.Anyone, mode: modeFree,
		group: groupServer, summary: "Tell whether the server can take writes to its log.",
		parse: plain(func(x *call) error { return x.service.engine.Err() }),
	}, spec{
		name: "GC", arity: 1, role: access.Admin, mode: modeUnlocked, flags: flagGlobal,
		group: groupServer, summary: "Collect garbage, and return free memory to the system.",
		parse: plain(func(*call) error {
			debug.FreeOSMemory()
			return nil
		}),
	}, spec{
		name: "AOFSHRINK", arity: 1, role: access.Admin, mode: modeUnlocked, flags: flagGlobal | flagLeader,
		group: groupServer, summary: "Compact the log now.",
		notes: "Writes go on meanwhile. The reply comes once the snapshot is durable.",
		parse: plain(func(x *call) error { return x.service.engine.Compact() }),
	})
	for _, name := range []string{"FOLLOW", "SLAVEOF", "AOF", "AOFMD5"} {
		register(spec{
			name: name, arity: -1, role: access.Read, mode: modeFree,
			group: groupServer, syntax: "[argument ...]", summary: "Refused: replication is by a replicated log.",
			parse: func(p *parser) command {
				p.Fail(errNoFollowing)
				return nil
			},
		})
	}
}
