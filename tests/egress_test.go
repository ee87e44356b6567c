package tests

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	"latlng/tests/harness"
)

func TestWebhooksGoThroughTheProxyExceptToDeniedNetworks(t *testing.T) {
	t.Parallel()
	proxy, endpoint := harness.NewReceiver(t), harness.NewReceiver(t)
	withCredentials := strings.Replace(proxy.URL, "//", "//me:private-password@", 1)

	o := newOperator(t, false, "--webhook-proxy-url", withCredentials)
	o.do(setHookTwin("yard", endpoint.URL+"/h?city=München&fields=a,b"))
	o.report("yard", "van")
	request := proxy.Next()
	expect(t, "/h?city=M%C3%BCnchen&fields=a,b Basic bWU6cHJpdmF0ZS1wYXNzd29yZA==")(request.Path+" "+request.Header.Get("Proxy-Authorization"), nil)
	wantSetting(o.data, "webhook_proxy_url", "(hidden)")

	o = newOperator(t, false, "--webhook-proxy-url", withCredentials, "--webhook-deny-networks", "127.0.0.0/8")
	o.do(setHookTwin("yard", endpoint.URL, noRetries))
	o.report("yard", "van")
	wantText(t, o.awaitJobs("yard", "#.status", `["exhausted"]`).Get("0.attempts.0.error").Str, "denied")
	expect(t, "1 0")(fmt.Sprint(len(proxy.Requests()), len(endpoint.Requests())), nil)
}

func TestAnEndpointThatAsksGetsTheClientCertificate(t *testing.T) {
	t.Parallel()
	own, client := harness.NewCertificate(t), harness.NewCertificate(t)
	own.Config.ClientAuth, own.Config.ClientCAs = tls.RequireAndVerifyClientCert, client.Config.RootCAs
	receiver := harness.NewTLSReceiver(t, own.Config)
	for status, args := range map[string][]string{"exhausted": nil, "success": {"--webhook-cert-file", client.CertFile, "--webhook-key-file", client.KeyFile}} {
		o := newOperator(t, false, append(args, "--webhook-ca-file", own.CertFile)...)
		o.do(setHookTwin("yard", receiver.URL, noRetries))
		o.report("yard", "van")
		o.awaitJobs("yard", "#.status", `["`+status+`"]`)
	}
	wantText(t, harness.New(t, "--webhook-cert-file", client.CertFile).Refused(), "must be set together")
	wantText(t, harness.New(t, "--webhook-cert-file", client.CertFile, "--webhook-key-file", own.KeyFile).Refused(), "webhook_cert_file")
}
