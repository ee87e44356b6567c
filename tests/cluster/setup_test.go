package cluster

import (
	"debug/buildinfo"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"latlng/tests/harness"
	"latlng/tests/natstest"
)

func latlng(tb testing.TB, args ...string) (string, error) {
	out, err := exec.CommandContext(tb.Context(), harness.Binary(tb, "latlng"), args...).CombinedOutput()
	return string(out), err
}

func TestABackupGoesIntoAClusterAndBack(t *testing.T) {
	t.Parallel()
	restore := func(from *harness.Server, to ...string) (string, error) {
		backup := harness.WriteFile(t, "backup", from.HTTP("GET", "/admin/backup", "").Want(http.StatusOK).Body)
		return latlng(t, append([]string{"restore", backup}, to...)...)
	}
	receiver := harness.NewReceiver(t)
	alone := harness.Start(t)
	c := alone.Dial()
	c.Want(1, "SETHOOK", "yard", receiver.URL, "WITHIN", "fleet", "DETECT", "enter", "BOUNDS", 0, 0, 10, 10)
	c.Do("PAUSEHOOK", "yard")
	c.Want("OK", "SET", "fleet", "first", "POINT", 1, 1)
	alone.HTTP("GET", "/readyz", "").Want(http.StatusOK)
	c.WantError("not part of a cluster", "SENTINEL", "MASTERS")

	r := newSmallRig(t, 0, append(steady, "--cluster-max-lag-ms", "2000")...)
	if out, err := restore(alone, "--nats-url", r.nats.URL(), "--nats-replicas", "1"); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	r.add()
	leader := r.leader()
	if out, err := restore(alone, "--nats-url", r.nats.URL(), "--nats-replicas", "1"); err == nil || !strings.Contains(out, "already holds a database") {
		t.Errorf("a second restore: %v: %s", err, out)
	}
	c = leader.Dial()
	c.Want("OK", "SET", "fleet", "second", "POINT", 2, 2)
	c.Want("OK", "AOFSHRINK")
	c.Want("OK", "SET", "fleet", "third", "POINT", 3, 3)
	harness.Eventually(t, "the trim", func() bool { return r.nats.Stream(logStream).State.Msgs == 2 })
	joiner := r.add()
	r.whole()
	all := []any{0, []string{"first", "second", "third"}}
	joiner.Dial().Want(all, "NEARBY", "fleet", "IDS", "POINT", 0, 0)

	back := harness.New(t)
	if out, err := restore(leader.Server, "--dir", back.Dir); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	back.Start()
	c = back.Dial()
	c.Want(all, "NEARBY", "fleet", "IDS", "POINT", 0, 0)
	c.Do("RESUMEHOOK", "yard")
	restored := map[string]bool{}
	for _, event := range receiver.Take(3) {
		restored[event.Get("id").Str] = true
	}
	if len(restored) != 3 {
		t.Errorf("the jobs that came back are for %v", restored)
	}
}

func TestPasswordAndTLS(t *testing.T) {
	t.Parallel()
	certificate := harness.NewCertificate(t)
	servers := natstest.Start(t, 1, "authorization { user: latlng, password: hunter2 }",
		fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 30 }", certificate.CertFile, certificate.KeyFile))
	prepare := func(password string, args ...string) *harness.Server {
		return harness.New(t, append([]string{
			"--storage", "jetstream", "--nats-replicas", "1", "--nats-url", "tls://latlng:" + password + "@" + servers.Addrs[0],
			"--nats-ca-file", certificate.CertFile, "--nats-cert-file", certificate.CertFile, "--nats-key-file", certificate.KeyFile,
		}, args...)...)
	}
	admitted, stranger := &node{Server: prepare("hunter2")}, prepare("hunter3")
	admitted.Start()
	stranger.Start()
	harness.Eventually(t, "a leader", admitted.leads)
	admitted.Dial().Want([]string{"nats_url", "(hidden)"}, "CONFIG", "GET", "nats_url")
	harness.Eventually(t, "the reason", func() bool {
		_, err := try(stranger.Addr, "GET", "k", "a")
		return err != nil && strings.Contains(strings.ToLower(err.Error()), "authorization violation")
	})
	if log := admitted.Log() + stranger.Log(); strings.Contains(log, "hunter") {
		t.Errorf("a password is in the log:\n%s", log)
	}

	sameDir := prepare("hunter2", "--dir", admitted.Dir)
	for refused, want := range map[*harness.Server]string{
		prepare("hunter2", "--nats-credentials-file", "missing.creds"): "missing.creds",
		prepare("hunter2", "--cluster-name", "two words"):              `"two words"`,
		sameDir: "lock the data directory",
	} {
		if said := refused.Refused(); !strings.Contains(said, want) {
			t.Errorf("%q lacks %q", said, want)
		}
	}
}

func TestNoProgramLinksTheNATSServer(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"latlng-server", "latlng"} {
		info, err := buildinfo.ReadFile(harness.Binary(t, program))
		must(t, err)
		if modules := info.String(); !strings.Contains(modules, "nats-io/nats.go") || strings.Contains(modules, "nats-io/nats-server") {
			t.Errorf("%s links:\n%s", program, modules)
		}
	}
}

// The guarantees rest on this file, which users copy.
func TestTheExampleNATSConfigurationSyncs(t *testing.T) {
	t.Setenv("SERVER_NAME", "nats1")
	options, err := server.ProcessConfigFile("../../packaging/cluster/nats.conf")
	must(t, err)
	if !options.JetStream || !options.SyncAlways || options.ServerName != "nats1" || len(options.Routes) != 3 || options.Cluster.PingInterval == 0 {
		t.Errorf("it gives %+v", options)
	}
}
