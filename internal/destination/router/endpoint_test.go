package router

import (
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for url, want := range map[string]Endpoint{
		"HTTP://me:hush@a.test/x?b=1,2#c": {Name: "http://a.test/x?b=1,2", Address: "a.test:80", HasCredentials: true},
		"https://[::1]":                   {Name: "https://[::1]/", Address: "[::1]:443"},
		"stream://orders:eu":              {Name: "stream://orders:eu", Stream: "orders:eu"},
	} {
		e, err := Parse(url, true)
		if err != nil || e.Name != want.Name || e.Address != want.Address || e.HasCredentials != want.HasCredentials || e.Stream != want.Stream {
			t.Errorf("%s: %+v, %v", url, e, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for url, want := range map[string]string{
		"a.test/x":                             "must begin with",
		"ftp://me:hush@a.test":                 "'ftp' is not supported",
		"http://me:hush@a.test/a b":            "not a valid URL",
		"http://me:hush@a.test,b.test/x":       "comma",
		"http://me:hush@/x":                    "no host",
		"http://me:hush@münchen.test":          "punycode",
		"http://me:hush@a.test:65536":          "port",
		"stream://":                            "a stream's name",
		"stream://a/b":                         "a stream's name",
		"stream://a,b":                         "a stream's name",
		"stream://a b":                         "a stream's name",
		"stream://a?maxlen=1":                  "a stream's name",
		"stream://" + strings.Repeat("a", 201): "a stream's name",
	} {
		if _, err := Parse(url, false); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v, want %q", url, err, want)
		}
	}
}

func TestSplit(t *testing.T) {
	for list, want := range map[string][]string{
		"http://a/h?fields=a,b":                {"http://a/h?fields=a,b"},
		" http://a/?x=1,y:2 , kafka://b/t":     {"http://a/?x=1,y:2", "kafka://b/t"},
		"http://a,cf-queue://b,HTTPS://c/d,e,": {"http://a", "cf-queue://b", "HTTPS://c/d,e,"},
		"":                                     {""},
	} {
		if got := Split(list); !slices.Equal(got, want) {
			t.Errorf("%q: %q", list, got)
		}
	}
}

func TestRedact(t *testing.T) {
	for url, want := range map[string]string{
		"http://me:hush@a/x?token=theirs":        "http://me:xxxxx@a/x?token=theirs",
		"https://hush@a":                         "https://xxxxx@a",
		"redis://:hush@a/c":                      "redis://:xxxxx@a/c",
		"nats://a:1/s?user=me&pass=hush&tls=1":   "nats://a:1/s?user=me&pass=xxxxx&tls=1",
		"nats://a:1/s?%74oken=hush":              "nats://a:1/s?%74oken=xxxxx",
		"cf-queue://a/q?token=hush":              "cf-queue://a/q?token=xxxxx",
		"kafka://a/t?auth=tls&key=/k.pem":        "kafka://a/t?auth=tls&key=/k.pem",
		"Endpoint=sb://a/;SharedAccessKey=hush;": "xxxxx",
		"me:hush@a":                              "xxxxx",
		"stream://orders:eu":                     "stream://orders:eu",
	} {
		if got := Redact(url); got != want {
			t.Errorf("%s: %s", url, got)
		}
	}
}
