package command

import (
	"fmt"
	"net"
	"strconv"

	"latlng/internal/access"
	"latlng/internal/storage/cluster"
)

func init() {
	register(spec{
		name: "ROLE", arity: 1, role: access.Read, mode: modeFree,
		group: groupServer, summary: "Give the server's role, and the sequence of its last batch.",
		notes: "A single node or a cluster's leader is `master`, and lists its followers. A follower is `slave`, and names the leader.",
		parse: plain(role),
	})
}

// Member returns the node's part in its cluster, or nil on a single node.
func (s *Service) Member() *cluster.Member { return s.member }

// admitInCluster refuses what a follower cannot do, or cannot do while it is behind.
func (s *Service) admitInCluster(spec *spec) error {
	switch {
	case spec.mode == modeWrite && !spec.is(flagScript), spec.group == groupQueue, spec.is(flagLeader):
		return s.member.Writable()
	case spec.mode == modeRead && spec.group != groupServer && spec.group != groupPubSub:
		return s.member.Readable()
	}
	return nil
}

// Replication returns the node's view of its cluster. A single node leads one that has no followers.
func (s *Service) Replication() cluster.Status {
	if s.member == nil {
		return cluster.Status{Leading: true, Seq: s.engine.Last()}
	}
	return s.member.Status()
}

// hostPort splits a node's address. An unknown one has no host, and port 0.
func hostPort(address string) (host string, port int) {
	host, digits, _ := net.SplitHostPort(address)
	port, _ = strconv.Atoi(digits)
	return host, port
}

func role(x *call) error {
	status, w := x.service.Replication(), x.reply
	x.dependOn(status.Seq)
	w.Name("role").Record()
	defer w.End()
	if !status.Leading {
		host, port := hostPort(status.Leader)
		w.Name("role").String("slave")
		w.Name("host").String(host)
		w.Name("port").Int(int64(port))
		w.Name("state").String(linkState(status))
		w.Name("offset").Int(int64(status.Seq))
		return nil
	}
	w.Name("role").String("master")
	w.Name("offset").Int(int64(status.Seq))
	w.Name("slaves").Array()
	for _, follower := range status.Followers {
		host, port := hostPort(follower.Address)
		w.Record()
		w.Name("ip").String(host)
		w.Name("port").String(strconv.Itoa(port))
		w.Name("offset").String(strconv.FormatUint(follower.Seq, 10))
		w.End()
	}
	w.End()
	return nil
}

// linkState is Redis's word for how a follower stands with its leader.
func linkState(status cluster.Status) string {
	switch {
	case status.Leader == "":
		return "connect"
	case !status.Readable:
		return "sync"
	}
	return "connected"
}

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// replicationStats is a section of INFO.
func replicationStats(status cluster.Status) []stat {
	if !status.Leading {
		host, port := hostPort(status.Leader)
		return []stat{
			textStat("role", "slave"),
			textStat("master_host", host),
			figure("master_port", port),
			textStat("master_link_status", pick(linkState(status) == "connected", "up", "down")),
			figure("slave_repl_offset", status.Seq),
			bitStat("slave_read_only", true),
			figure("lag_ms", status.Lag.Milliseconds()),
			figure("lag_batches", status.LagBatches),
			figure("connected_slaves", 0),
		}
	}
	stats := []stat{textStat("role", "master"), figure("connected_slaves", len(status.Followers))}
	for i, f := range status.Followers {
		host, port := hostPort(f.Address)
		stats = append(stats, textStat(fmt.Sprint("slave", i), fmt.Sprintf("ip=%s,port=%d,state=%s,offset=%d,lag=%d",
			host, port, pick(f.Readable, "online", "sync"), f.Seq, f.LagMillis/1000)))
	}
	if status.Name != "" {
		stats = append(stats, figure("master_repl_offset", status.Seq))
	}
	return stats
}
