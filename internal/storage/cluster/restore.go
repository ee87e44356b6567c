package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Restore makes a backup the database of a cluster on which no node has yet led. The backup has been
// checked, and covers the batches up to seq.
func (c *Cluster) Restore(ctx context.Context, backup io.Reader, seq uint64) error {
	reach, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	s, err := c.provision(reach)
	if err != nil {
		return err
	}
	errInUse := fmt.Errorf("cluster %q already holds a database; restore under a new name, before any node starts", c.config.Name)
	if s.stream.CachedInfo().State.LastSeq > 0 {
		return errInUse
	}
	u, err := s.newUpload(ctx)
	if err != nil {
		return err
	}
	if _, err = io.Copy(u, backup); err == nil {
		err = u.finish()
	}
	if err != nil {
		u.discard()
		return err
	}
	u.Seq = seq
	if _, err = s.append(ctx, mark{}, u.message(0, seq)); errors.Is(err, errFenced) {
		u.discard()
		return errInUse
	}
	return err
}
