package http

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"latlng/internal/destination"
	"latlng/tests/harness"
)

// startProxy returns a proxy for me:hush, and the method and target of each request that it lets through.
func startProxy(t *testing.T, secure bool) (*httptest.Server, chan string) {
	asked := make(chan string, 16)
	forwarder := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}}
	proxy, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic bWU6aHVzaA==" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if r.Method != http.MethodConnect {
			asked <- r.Method + " " + r.RequestURI
			forwarder.ServeHTTP(w, r)
			return
		}
		far, err := net.Dial("tcp", r.RequestURI)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		asked <- r.Method + " " + r.RequestURI
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
		go func() {
			defer far.Close()
			_, _ = io.Copy(far, near)
		}()
		_, _ = io.Copy(near, far)
	})
	if secure {
		proxy.StartTLS()
	} else {
		proxy.Start()
	}
	return proxy, asked
}

func TestProxy(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Host, r.RequestURI, r.Header.Get("Proxy-Authorization"))
	}
	plain, _ := serve(t, echo)
	plain.Start()
	secure, _ := serve(t, echo)
	secure.StartTLS()
	for _, secureProxy := range []bool{false, true} {
		proxy, asked := startProxy(t, secureProxy)
		through := func(password string, networks destination.Networks) client {
			u := mustParse(t, proxy.URL)
			u.User = url.UserPassword("me", password)
			return newClient(t, destination.Config{Proxy: u, RootCAs: trusting(secure), Networks: networks})
		}
		for url, want := range map[string]string{
			plain.URL:         "POST " + plain.URL + "/h?a=b",
			byName(plain.URL): "CONNECT " + plain.Listener.Addr().String(),
			secure.URL:        "CONNECT " + secure.Listener.Addr().String(),
		} {
			url += "/h?a=b"
			_, seen, _ := strings.Cut(url, "://")
			if got := through("hush", destination.Networks{}).post(url); string(got.Reply) != seen || len(asked) != 1 || <-asked != want {
				t.Fatalf("%s: %+v, want %s by %s", url, got, seen, want)
			}
			if got := through("wrong", destination.Networks{}).post(url); got.Fault != destination.Unreachable || got.Error != "proxy: HTTP 407 Proxy Authentication Required" {
				t.Errorf("%s with a wrong password: %+v", url, got)
			}
			if !denied(through("hush", destination.Networks{Deny: loopback}).post(url)) || !denied(through("hush", destination.Networks{}).postRestricted(url)) || len(asked) > 0 {
				t.Errorf("%s: the proxy was asked for a denied network", url)
			}
		}
	}
}

func TestTheProxyItselfMayBeInADeniedNetwork(t *testing.T) {
	proxy, _ := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }) // it calls no one
	proxy.Start()
	networks := destination.Networks{Deny: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	if got := newClient(t, destination.Config{Proxy: mustParse(t, proxy.URL), Networks: networks}).post("http://127.0.0.2/h"); string(got.Reply) != "http://127.0.0.2:80/h" {
		t.Errorf("%+v", got)
	}
}

func TestTheClientCertificateIsNotForRestrictedHooks(t *testing.T) {
	server, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close") // so that the next request could resume the session
		fmt.Fprint(w, len(r.TLS.PeerCertificates))
	})
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	own := harness.NewCertificate(t).Config.Certificates[0]
	c := newClient(t, destination.Config{
		RootCAs: trusting(server), Networks: destination.Networks{Allow: loopback},
		ClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own, nil },
	})
	if ordinary, restricted := c.post(server.URL), c.postRestricted(server.URL); string(ordinary.Reply) != "1" || string(restricted.Reply) != "0" {
		t.Errorf("%+v, and restricted %+v", ordinary, restricted)
	}
}
