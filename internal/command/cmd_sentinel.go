package command

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"latlng/internal/access"
	"latlng/internal/storage/cluster"
	"latlng/resp"
)

// switchChannel is where a Sentinel announces a new leader.
const switchChannel = "+switch-master"

var (
	errNoCluster = errors.New("this server is not part of a cluster")
	errNoMaster  = errors.New("No such master with that name") //nolint:staticcheck // Redis's words, which clients match.
)

func init() {
	for _, s := range []spec{{
		name: "SENTINEL GET-MASTER-ADDR-BY-NAME", summary: "Give the leader's host and port, or null if no node leads.",
		notes: "Every node of a cluster answers as a Redis Sentinel would, for the name in `cluster_name`, " +
			"and announces each new leader on the channel `+switch-master`.",
		parse: parseLeaderAddress,
	}, {
		name: "SENTINEL MASTER", summary: "Describe the leader.", parse: aboutCluster(writeLeader),
	}, {
		name: "SENTINEL REPLICAS", summary: "List the followers.", parse: aboutCluster(writeFollowers),
		notes: "One that refuses reads is flagged `s_down`.",
	}, {
		name: "SENTINEL SLAVES", summary: "List the followers, as `SENTINEL REPLICAS` does.", parse: aboutCluster(writeFollowers),
	}, {
		name: "SENTINEL SENTINELS", summary: "List the other nodes.", parse: aboutCluster(writeOtherNodes),
	}} {
		s.arity, s.syntax, s.role, s.flags, s.group = 3, "name", access.Read, flagNoScript, groupServer
		register(s)
	}
	register(spec{
		name: "SENTINEL MASTERS", arity: 2, role: access.Read, flags: flagNoScript, group: groupServer,
		summary: "Describe the leader, in a list of one.",
		parse: plain(func(x *call) error {
			if x.service.member == nil {
				return errNoCluster
			}
			x.reply.Name("masters").Array()
			writeNode(x.reply, x.service.nodeView().leader())
			x.reply.End()
			return nil
		}),
	})
}

// AnnounceLeader tells the Sentinel clients that subscribe here that another address leads.
func (s *Service) AnnounceLeader(from, to string) {
	fromHost, fromPort := hostPort(pick(from == "", to, from))
	toHost, toPort := hostPort(to)
	body := fmt.Appendf(nil, "%s %s %d %s %d", s.settings.Current().ClusterName, fromHost, fromPort, toHost, toPort)
	s.channels.hub.Publish(resp.Message{Channel: switchChannel, Body: body}, func(*resp.Conn) bool { return true })
}

func parseLeaderAddress(p *parser) command {
	name := string(p.Next())
	return runFunc(func(x *call) error {
		if x.service.member == nil {
			return errNoCluster
		}
		status, w := x.service.member.Status(), x.reply.Name("address")
		if name != status.Name || status.Leader == "" {
			w.Null()
			return nil
		}
		host, port := hostPort(status.Leader)
		w.Array()
		w.String(host)
		w.String(fmt.Sprint(port))
		w.End()
		return nil
	})
}

// aboutCluster is the parse function of a query that names the cluster.
func aboutCluster(write func(*resp.Writer, nodeView)) func(*parser) command {
	return func(p *parser) command {
		name := string(p.Next())
		return runFunc(func(x *call) error {
			if x.service.member == nil {
				return errNoCluster
			}
			view := x.service.nodeView()
			if name != view.Name {
				return errNoMaster
			}
			write(x.reply, view)
			return nil
		})
	}
}

// A nodeView is how this node, as a Sentinel, describes others. Its members are Redis's, in Redis's
// order, because some clients read them by position. Those about a Sentinel's own pings and votes have
// no meaning here, and are constant.
type nodeView struct {
	cluster.Status
	leaseMillis int64
}

func (s *Service) nodeView() nodeView {
	return nodeView{s.member.Status(), s.settings.Current().ClusterLease.Milliseconds()}
}

// common returns the members that every kind of node has.
func (v nodeView) common(name, address, flags string) []stat {
	host, port := hostPort(address)
	// Nodes know each other only by address, so that is what the 40 digits of an id come from.
	id := sha256.Sum256([]byte(address))
	stats := []stat{
		textStat("name", name), textStat("ip", host), figure("port", port), textStat("runid", hex.EncodeToString(id[:20])), textStat("flags", flags),
		figure("link-pending-commands", 0), figure("link-refcount", 1),
		figure("last-ping-sent", 0), figure("last-ok-ping-reply", 0), figure("last-ping-reply", 0),
	}
	if strings.Contains(flags, "s_down") {
		stats = append(stats, figure("s-down-time", 0))
	}
	if strings.Contains(flags, "o_down") {
		stats = append(stats, figure("o-down-time", 0))
	}
	return append(stats, figure("down-after-milliseconds", v.leaseMillis))
}

func roleReported(role string) []stat {
	return []stat{figure("info-refresh", 0), textStat("role-reported", role), figure("role-reported-time", 0)}
}

func (v nodeView) leader() []stat {
	return slices.Concat(v.common(v.Name, v.Leader, pick(v.Leader == "", "s_down,o_down,master", "master")), roleReported("master"), []stat{
		figure("config-epoch", 0), figure("num-slaves", len(v.Followers)), figure("num-other-sentinels", len(otherNodes(v.Status))),
		figure("quorum", 1), figure("failover-timeout", v.leaseMillis), figure("parallel-syncs", 1),
	})
}

func (v nodeView) follower(f cluster.Peer) []stat {
	host, port := hostPort(v.Leader)
	return slices.Concat(v.common(f.Address, f.Address, pick(f.Readable, "slave", "s_down,slave")), roleReported("slave"), []stat{
		figure("master-link-down-time", 0), textStat("master-link-status", pick(f.Readable && v.Leader != "", "ok", "err")),
		textStat("master-host", cmp.Or(host, "?")), figure("master-port", port),
		figure("slave-priority", 100), figure("slave-repl-offset", f.Seq), figure("replica-announced", 1),
	})
}

func (v nodeView) sentinel(address string) []stat {
	return append(v.common(address, address, "sentinel"), figure("last-hello-message", 0), textStat("voted-leader", "?"), figure("voted-leader-epoch", 0))
}

func writeNode(w *resp.Writer, stats []stat) {
	w.Map()
	for _, s := range stats {
		w.String(s.name)
		w.String(s.value)
	}
	w.End()
}

func writeLeader(w *resp.Writer, v nodeView) { writeNode(w.Name("master"), v.leader()) }

func writeFollowers(w *resp.Writer, v nodeView) {
	w.Name("replicas").Array()
	for _, f := range v.Followers {
		writeNode(w, v.follower(f))
	}
	w.End()
}

func otherNodes(status cluster.Status) (addresses []string) {
	if status.Leader != "" && status.Leader != status.Address {
		addresses = append(addresses, status.Leader)
	}
	for _, f := range status.Followers {
		if f.Address != status.Address {
			addresses = append(addresses, f.Address)
		}
	}
	return addresses
}

func writeOtherNodes(w *resp.Writer, v nodeView) {
	w.Name("sentinels").Array()
	for _, address := range otherNodes(v.Status) {
		writeNode(w, v.sentinel(address))
	}
	w.End()
}
