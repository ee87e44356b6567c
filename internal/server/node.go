package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"latlng/internal/config"
	"latlng/internal/engine"
	"latlng/internal/storage/cluster"
	"latlng/internal/storage/logfile"
	"latlng/internal/storage/vfs"
)

// rejoinInterval is the least time between the starts of two instances, in case a fault recurs.
const rejoinInterval = time.Second

// A node is a server's place in a cluster. Whenever its instance fails, it puts a new follower behind
// the same ports. No connection outlives its instance, so sequences of two terms never meet in one.
type node struct {
	*Server
	cluster             *cluster.Cluster
	dirLock             io.Closer
	resp, admin, ingest *sharedListener // nil if the port is off

	stopping chan struct{}
	ended    chan struct{} // before stopping is closed, only if no instance could be made
	err      error         // set before ended is closed
}

func (s *Server) startNode(disk vfs.FS) (*node, error) {
	c := s.settings.Current()
	n := &node{Server: s, stopping: make(chan struct{}), ended: make(chan struct{})}
	var err error
	n.cluster, err = cluster.Connect(cluster.Config{
		URL: c.NATSURL, CredentialsFile: c.NATSCredentialsFile, CAFile: c.NATSCAFile, CertFile: c.NATSCertFile, KeyFile: c.NATSKeyFile,
		Name: c.ClusterName, Replicas: c.NATSReplicas, Address: cmp.Or(c.ClusterAdvertiseAddr, s.Addr()),
		Lease: c.ClusterLease, Timeout: c.ClusterTimeout, MaxLag: c.ClusterMaxLag,
		Logger: s.logger, OnCommit: s.meters.ObserveSync,
	})
	if err != nil {
		return nil, err
	}
	if n.dirLock, err = s.lockDir(c, disk); err != nil {
		n.cluster.Close()
		return nil, err
	}
	n.resp, n.admin, n.ingest = share(s.ports.resp), share(s.ports.admin), share(s.ports.ingest)
	first, err := n.newFollower()
	if err != nil {
		return nil, errors.Join(err, n.release())
	}
	go func() {
		defer close(n.ended)
		n.err = errors.Join(n.run(first), n.release())
	}()
	return n, nil
}

// lockDir keeps two nodes from sharing a queue file, which is all that a node has on disk.
func (s *Server) lockDir(c *config.Config, disk vfs.FS) (io.Closer, error) {
	if err := disk.MkdirAll(c.Dir); err != nil {
		return nil, fmt.Errorf("dir: %w", err)
	}
	dir := logfile.Dir{FS: disk, Path: c.Dir}
	if files, err := dir.List(); err == nil && !files.Empty() {
		s.logger.Warn("the directory holds a single node's database, which a cluster does not read; latlng restore can move it", "dir", c.Dir)
	}
	return dir.Lock()
}

// newFollower returns an instance that answers clients, and has yet to load anything.
func (n *node) newFollower() (*instance, error) {
	member := n.cluster.Join()
	in, err := n.newInstance(member, member, engine.OpenFollower)
	if err != nil {
		return nil, err
	}
	in.serve(ports{n.resp.newHandle(), n.admin.newHandle(), n.ingest.newHandle()})
	return in, nil
}

func (n *node) run(current *instance) error {
	for {
		current.commands.Member().Start(replica{current.engine, &current.live}, current.commands.AnnounceLeader)
		earliestRejoin := time.After(rejoinInterval)
		select {
		case <-n.stopping:
			return current.close()
		case <-current.engine.Failed():
		}
		n.logger.Warn("discarding memory to rejoin the cluster as a follower", "error", current.engine.Err())

		// The new instance answers while the old one hangs up. It starts only afterwards, since it
		// could be promoted and then need the queue file.
		current.ports.close()
		next, err := n.newFollower()
		_ = current.close() // it returns the failure that was logged above
		if err != nil {
			return err
		}
		current = next
		select {
		case <-earliestRejoin:
		case <-n.stopping:
		}
	}
}

// A replica is an instance's engine, as its member drives it.
type replica struct {
	*engine.Engine
	live *liveSettings
}

func (r replica) Promote() error {
	err := r.Engine.Promote()
	if err == nil {
		// This waits for the outbox, which may wait for the log, which is not written until Promote returns.
		r.live.in.background.Go(r.live.promoted)
	}
	return err
}

func (n *node) release() error {
	_, _, _ = n.resp.Close(), n.admin.Close(), n.ingest.Close()
	n.cluster.Close()
	return n.dirLock.Close()
}

func (n *node) failed() <-chan struct{} { return n.ended }

func (n *node) close() error {
	close(n.stopping)
	<-n.ended
	return n.err
}
