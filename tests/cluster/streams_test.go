//go:build unix

package cluster

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestStreamOutlastsItsLeader(t *testing.T) {
	t.Parallel()
	r := newSmallRig(t, 2, append([]string{"--webhook-lease-ms", "600000"}, steady...)...)
	leader, followers := r.acquainted()
	c := leader.Dial()
	c.Do("SETHOOK", "yard", "stream://jobs", "WITHIN", "fleet", "FENCE", "DETECT", "enter,exit", "BOUNDS", 0, 0, 10, 10)
	for _, lat := range []int{5, 15} {
		c.Do("SET", "fleet", "van", "POINT", lat, 5)
	}
	read := []any{"XREADGROUP", "GROUP", "g", "ann", "BLOCK", 0, "STREAMS", "jobs", ">"}
	pull := func(detect string) (id any) {
		t.Helper()
		entry := c.Do(read...).([]any)[0].([]any)[1].([]any)[0].([]any)
		if !strings.Contains(fmt.Sprint(entry[1]), `"detect":"`+detect+`"`) {
			t.Fatalf("read %v, want the %s", entry, detect)
		}
		return entry[0]
	}
	c.Want(1, "XACK", "jobs", "g", pull("enter"))
	held := pull("exit")
	for _, refused := range [][]any{read, {"XACK", "jobs", "g", held}, {"XLEN", "jobs"}, {"XGROUP", "CREATE", "jobs", "g", 0}} {
		followers[0].Dial().WantError("READONLY", refused...)
	}
	followers[0].HTTP("POST", "/streams/jobs/groups/g/read", "").Want(http.StatusServiceUnavailable)

	leader.stop()
	c = r.leader().Dial()
	c.WantError("add a hook", "XGROUP", "CREATE", "jobs", "other", 0)
	again := pull("exit")
	c.Want(0, "XACK", "jobs", "g", held)
	c.Want(1, "XACK", "jobs", "g", again)
}
