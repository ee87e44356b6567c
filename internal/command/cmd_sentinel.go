package command

import (
	"errors"
	"fmt"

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
			writeNode(x.reply, leaderStats(x.service.member.Status()))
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
func aboutCluster(write func(*resp.Writer, cluster.Status)) func(*parser) command {
	return func(p *parser) command {
		name := string(p.Next())
		return runFunc(func(x *call) error {
			if x.service.member == nil {
				return errNoCluster
			}
			status := x.service.member.Status()
			if name != status.Name {
				return errNoMaster
			}
			write(x.reply, status)
			return nil
		})
	}
}

func nodeStats(name, address, flags string) []stat {
	host, port := hostPort(address)
	return []stat{textStat("name", name), textStat("ip", host), figure("port", port), textStat("flags", flags)}
}

func writeNode(w *resp.Writer, stats []stat) {
	w.Map()
	for _, s := range stats {
		w.String(s.name)
		w.String(s.value)
	}
	w.End()
}

func leaderStats(status cluster.Status) []stat {
	return append(nodeStats(status.Name, status.Leader, pick(status.Leader == "", "s_down,o_down,master", "master")),
		figure("num-slaves", len(status.Followers)), figure("num-other-sentinels", len(otherNodes(status))))
}

func writeLeader(w *resp.Writer, status cluster.Status) {
	writeNode(w.Name("master"), leaderStats(status))
}

func writeFollowers(w *resp.Writer, status cluster.Status) {
	w.Name("replicas").Array()
	for _, f := range status.Followers {
		writeNode(w, append(nodeStats(f.Address, f.Address, pick(f.Readable, "slave", "s_down,slave")), figure("slave-repl-offset", f.Seq)))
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

func writeOtherNodes(w *resp.Writer, status cluster.Status) {
	w.Name("sentinels").Array()
	for _, address := range otherNodes(status) {
		writeNode(w, nodeStats(address, address, "sentinel"))
	}
	w.End()
}
