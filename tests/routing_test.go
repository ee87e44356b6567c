package tests

import (
	"net/http"
	"testing"

	"latlng/tests/harness"
)

const tenantUsers = `[{name = "root", password = "root password", role = "admin"},
	{name = "acme", password = "acme password", role = "write", account = "acme"},
	{name = "zenith", password = "zenith password", role = "write", account = "zenith"}]`

// as returns an operator of the same server and port, signed in as one of tenantUsers.
func (o *operator) as(name string) *operator {
	o.t.Helper()
	other := &operator{t: o.t, server: o.server, overHTTP: o.overHTTP, user: []string{name, name + " password"}}
	other.connect()
	return other
}

func startWithTenants(t *testing.T, overHTTP bool, args ...string) (root *operator) {
	t.Helper()
	server := harness.Start(t, append(args, publishingOn, "--users", tenantUsers, "--webhook-allow-networks", "127.0.0.1/32")...)
	return (&operator{t: t, server: server, overHTTP: overHTTP}).as("root")
}

func TestEventsAreRoutedByTheirTypesStrategy(t *testing.T) {
	t.Parallel()
	for strategy, want := range map[string]struct{ owners, acme string }{
		"collection":   {`["acme",null,"zenith",null]`, `["by-key"]`},
		"field:tenant": {`[null,"acme","zenith",null]`, `["by-field"]`},
		"actor":        {`[null,null,"zenith","acme"]`, `["by-actor"]`},
		"none":         {`[null,null,null,null]`, `[]`},
	} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			root := startWithTenants(t, false, "--event-owners", "object.set="+strategy)
			root.hold("all", "object.set")
			root.hold("acme", "object.set", textOption("account", "acme"))
			root.hold("deletions", "object.deleted")
			root.report("acme:fleet:north", "by-key")
			root.data.Do(words("SET fleet by-field FIELD tenant acme POINT 1 2")...)
			root.as("zenith").data.Do(words("SET zenith:fleet other FIELD tenant zenith POINT 1 2")...)
			root.as("acme").report("fleet", "by-actor")
			root.data.Do("DEL", "acme:fleet:north", "by-key")

			// The owner was resolved at the write, so another setting cannot change it.
			root.server.Args[1] = "object.*=none"
			root.crash()
			root.want(root.published("all"), "#.account", want.owners)
			root.want(root.published("acme"), "#.data.id", want.acme)
			root.want(root.published("deletions"), "#.account", `["acme"]`)
		})
	}
}

func TestAUserOfAnAccountHasOnlyItsHooksAndJobs(t *testing.T) {
	t.Parallel()
	for _, overHTTP := range []bool{false, true} {
		root, receiver := startWithTenants(t, overHTTP), harness.NewReceiver(t)
		receiver.Answer(harness.Status(http.StatusBadGateway))
		for _, name := range []string{"acme", "zenith"} {
			root.as(name).do(setSubTwin(name+"-sub", receiver.URL, "object.set", noRetries))
			root.as(name).do(setHookTwin(name+":fleet", receiver.URL, noRetries))
			root.report(name+":fleet", "t1")
		}
		jobs := root.awaitJobs("", "#.status", `["exhausted","exhausted","exhausted","exhausted"]`)
		root.hold("global", "object.set")
		root.crash()

		acme := root.as("acme")
		acme.want(acme.subs(), "#.[name,account]", `[["acme-sub","acme"]]`)
		acme.want(acme.jobs("", "id t1"), "#.hook", `["acme:fleet","acme-sub"]`)
		acme.refused(setSubTwin("spy", receiver.URL, "*", textOption("account", "zenith")), http.StatusForbidden, "zenith")
		acme.refused(setSubTwin("zenith-sub", receiver.URL, "*"), http.StatusForbidden, "another's")
		for _, hook := range []string{"zenith-sub", "zenith:fleet", "global"} {
			acme.refused(countsTwin(hook), http.StatusNotFound, "not found")
			acme.refused(jobsTwin(hook, ""), http.StatusNotFound, "not found")
			for _, action := range []string{"redrive", "purge", "pause", "resume", "test"} {
				acme.refused(actionTwin(action, hook, ""), http.StatusNotFound, "not found")
			}
		}
		for _, request := range []func(string) twin{jobTwin, redriveJobTwin, purgeJobTwin} {
			acme.refused(request(jobs.Get("3.job_id").Str), http.StatusNotFound, "not found")
		}
		acme.data.Want(0, "DELSUB", "zenith-sub")
		acme.want(acme.do(actionTwin("purge", "", "status exhausted")), "count", "2")
		root.want(root.jobs("", ""), "#.hook", `["zenith:fleet","zenith-sub"]`)
	}
}
