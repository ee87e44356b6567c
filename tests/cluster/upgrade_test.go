package cluster

import (
	"slices"
	"testing"

	"latlng/tests/harness"
)

func TestAFollowerTakesOverTheLastReleasesBacklog(t *testing.T) {
	t.Parallel()
	release := harness.Release(t)
	r := newSmallRig(t, 0, steady...)
	old := harness.New(t, slices.Concat([]string{"--storage", "jetstream", "--nats-url", r.nats.Proxy(t).URL}, r.args)...)
	old.Program = release
	old.Start()
	harness.Eventually(t, "the old node to lead", (&node{Server: old}).leads)
	upgrade := harness.BeginUpgrade(t, old, true)
	r.add()
	old.Stop()
	upgrade.Finish(r.leader().Server)
}
