package tests

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"latlng/tests/harness"
)

func secretOf(letter string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32)))
}

// wantSignedBy requires one signature for each secret, by the specification's own verifier.
func (o *operator) wantSignedBy(r harness.Request, secrets ...string) {
	o.t.Helper()
	for _, secret := range append([]string{secretOf("z")}, secrets...) {
		verifier, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			o.t.Fatal(err)
		}
		if err := verifier.Verify([]byte(r.Body), r.Header); (err == nil) != slices.Contains(secrets, secret) {
			o.t.Fatalf("verifying with %s: %v, of %v", secret, err, r.Header)
		}
	}
	if signatures := strings.Fields(r.Header.Get("webhook-signature")); len(signatures) != len(secrets) {
		o.t.Fatalf("got the signatures %v, want %d", signatures, len(secrets))
	}
}

func TestRequestsAreSignedAndReplacedSecretsSignToo(t *testing.T) {
	t.Parallel()
	first, second, third := secretOf("a"), secretOf("b"), secretOf("c")
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		deliver := func() harness.Request {
			o.report("yard", "é\"<1>")
			o.awaitJobs("yard", `#(status!="success")#|#`, "0")
			return receiver.Next()
		}
		o.do(setHookTwin("yard", receiver.URL))
		o.wantSignedBy(deliver())

		o.do(setHookTwin("yard", receiver.URL, textOption("secret", first)))
		signed := deliver()
		o.wantSignedBy(signed, first)
		if id := signed.Header.Get("webhook-id"); id != signed.Get("event_id").Str {
			o.t.Fatalf("webhook-id is %q in %s", id, signed.Body)
		}

		o.do(setHookTwin("yard", receiver.URL, textOption("secret", second)))
		o.do(setHookTwin("yard", receiver.URL, textOption("secret", second), noRetries)) // no change of secret
		o.wantSignedBy(deliver(), first, second)

		o.do(alterTwin("yard", textOption("secret", third)))
		o.throughRestarts(func() { o.wantSignedBy(deliver(), first, second, third) })
	})
}

func TestTheQueueAndTheListingsShowNoSecret(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		receiver.Answer(harness.Status(http.StatusBadGateway))
		endpoint := strings.Replace(receiver.URL, "//", "//ann:private-password@", 1)
		header := deliveryOption{"HEADER X-Key private-value", `"headers":{"X-Key":"private-value"}`}
		var shown strings.Builder
		for _, secret := range []string{secretOf("a"), secretOf("b")} {
			shown.WriteString(o.do(setHookTwin("yard", endpoint, header, noRetries, textOption("secret", secret))).Raw)
			shown.WriteString(o.do(setSubTwin("audit", endpoint, "*", header, noRetries, textOption("secret", secret), textOption("body", "full"))).Raw)
		}
		o.report("yard", "t1")
		for _, job := range o.awaitJobs("", "#.status", `["exhausted","exhausted","exhausted"]`).Array() {
			shown.WriteString(o.do(jobTwin(job.Get("job_id").Str)).Raw)
		}
		hooks := twin{command: "HOOKS *", route: "GET /hooks"}
		for _, r := range []twin{hooks, subsTwin, jobsTwin("", ""), countsTwin(""), countsTwin("yard"), actionTwin("test", "audit", "")} {
			shown.WriteString(o.do(r).Raw)
		}
		shown.WriteString(o.server.HTTP(http.MethodGet, queueRoot+"/endpoints", "").Body + o.server.Log())
		wantText(o.t, shown.String(), "X-Key")
		for _, secret := range []string{"whsec_", "private-"} {
			if strings.Contains(shown.String(), secret) {
				o.t.Errorf("%q is in:\n%s", secret, shown.String())
			}
		}
	}, publishingOn)
}
