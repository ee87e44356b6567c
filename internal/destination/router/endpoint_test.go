package router

import (
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for url, want := range map[string]Endpoint{
		"HTTP://me:hush@a.test/x?b=1,2#c":         {Name: "http://a.test/x?b=1,2", Address: "a.test:80", HasCredentials: true},
		"https://[::1]":                           {Name: "https://[::1]/", Address: "[::1]:443"},
		"https://sqs.example.com/1/q":             {Name: "https://sqs.example.com/1/q", Address: "sqs.example.com:443"},
		"kafka://me:hush@a/t?ssl=true":            {Name: "kafka://a/t?ssl=true", Address: "a:9092"},
		"nats://a:/s?user=me&pass=hush":           {Name: "nats://a:/s?user=me&pass=xxxxx", Address: "a:4222"},
		"amqps://me:hush@[::1]/v/q/":              {Name: "amqps://[::1]/v/q/", Address: "[::1]:5671"},
		"amqp://a/q":                              {Name: "amqp://a/q", Address: "a:5672"},
		"mqtt://a/b/c?qos=0&qos=9":                {Name: "mqtt://a/b/c?qos=0&qos=9", Address: "a:1883"},
		"mqtts://me:hush@a/b":                     {Name: "mqtts://a/b", Address: "a:8883"},
		"rediss://:hush@a":                        {Name: "rediss://a", Address: "a:6379"},
		"grpc://a":                                {Name: "grpc://a", Address: "a:80"},
		"grpcs://a":                               {Name: "grpcs://a", Address: "a:443"},
		"sqs://me:hush@cn-north-1:012345678901/q": {Name: "sqs://cn-north-1:012345678901/q", Address: "sqs.cn-north-1.amazonaws.com.cn:443"},
		"https://me:hush@sqs.eu-west-1.amazonaws.com/1/q?token=hush": {
			Name: "https://sqs.eu-west-1.amazonaws.com/1/q?token=xxxxx", Address: "sqs.eu-west-1.amazonaws.com:443",
		},
		"https://k:hush@sqs.a.amazonaws.com./1/q": {Name: "https://sqs.a.amazonaws.com./1/q", Address: "sqs.a.amazonaws.com.:443"},
		"https://k:hush@vpce-1.sqs.a.vpce.amazonaws.com/1/q?token=hush": {
			Name: "https://vpce-1.sqs.a.vpce.amazonaws.com/1/q?token=xxxxx", Address: "vpce-1.sqs.a.vpce.amazonaws.com:443",
		},
		"mqtt://a/b%40c%2Cd":              {Name: "mqtt://a/b%40c%2Cd", Address: "a:1883"},
		"nats://a/s?user=me@b&pass=hush@": {Name: "nats://a/s?user=me@b&pass=xxxxx", Address: "a:4222"},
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
		"a.test/x":                       "must begin with",
		"ftp://me:hush@a.test":           "'ftp' is not supported",
		"http://me:hush@a.test/a b":      "not a valid URL",
		"http://me:hush@a.test,b.test/x": "comma",
		"http://me:hush@/x":              "no host",
		"http://me:hush@münchen.test":    "punycode",
		"http://me:hush@a.test:65536":    "port",
		"disque://a/q":                   "Redis stream",
		"pubsub://project:topic":         "Pub/Sub is not supported: use",
		"cf-queue://a/q?token=hush":      "Worker",
		"Endpoint=sb://a/;SharedAccessKeyName=b;SharedAccessKey=hush;EntityPath=c": "Kafka endpoint",
		"me:hush@a":                             "must begin with",
		"kafka://a/t?acks=hush":                 "unknown option 'acks': kafka:// takes auth, sha256",
		"kafka://a,b/t":                         "comma",
		"kafka://a":                             "topic",
		"kafka://a/t?auth=ssl":                  "none, sasl or tls",
		"kafka://a/t?auth=tls":                  "'cert' and 'key'",
		"kafka://a/t?cert=c":                    "go together",
		"kafka://a/t?ssl=maybe":                 "true or false",
		"kafka://hush@a/t":                      "both a user and a password",
		"nats://a/s.*":                          "wildcards",
		"nats://a/s%0D%0APUB":                   "white space",
		"nats://a/s?pass=hush":                  "go together",
		"nats://a/s?user=me&pass=a;hush":        "malformed",
		"amqp://a/":                             "/vhost/name",
		"amqp://a/b/c/d":                        "/vhost/name",
		"amqp://a/q?immediate=1":                "leave it out",
		"amqp://a/q?priority=256":               "from 0 to 255",
		"amqp://me:12/hush@a/q":                 "percent-encode",
		"mqtt://a/b/%23":                        "wildcards",
		"mqtt://a/b/#hush":                      "percent-encode",
		"mqtt://a/b?qos=3":                      "from 0 to 2",
		"redis://a/c?maxlen=5":                  "needs stream=true",
		"redis://a?stream=true":                 "names no stream",
		"grpc://me:hush@a":                      "HEADER",
		"grpc://a?b=c":                          "unknown option 'b'",
		"sqs://a/q":                             "sqs://region:account/queue",
		"sqs://a:1/q?endpoint=http://me:hush@b": "'endpoint'",
		"https://sqs.a.amazonaws.com/1":         "sqs://region:account/queue",
		"https://sqs.a.amazonaws.com/1/q?b=c":   "unknown option 'b'",
		"nats://h:1/c,h:2/c":                    "comma",
		"mqtt://h:1/a,h:2/a":                    "comma",
		"nats://h:1/c?jetstream=true,h:2/c":     "comma",
		"local://a,b":                           "comma",
		"https://sqs.amazonaws.com/1/q":         "sqs://region:account/queue",
		"https://sqs.a.b.amazonaws.com/1/q":     "sqs://region:account/queue",
		"amqp://a/q?immediate=ON":               "leave it out",
		"redis://a/c?stream=off&maxlen=5":       "needs stream=true",
		"local://":                              "names no channel",
		"local://a?b=hush":                      "unknown option 'b'",
		"stream://":                             "a stream's name",
		"stream://a/b":                          "a stream's name",
		"stream://a,b":                          "a stream's name",
		"stream://a b":                          "a stream's name",
		"stream://a?maxlen=1":                   "a stream's name",
		"stream://" + strings.Repeat("a", 201):  "a stream's name",
	} {
		if _, err := Parse(url, false); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v, want %q", url, err, want)
		}
	}
}

func TestOnlyAnAdminMayUseWhatIsTheServers(t *testing.T) {
	for url := range strings.FieldsSeq(`kafka://a/t?auth=sasl kafka://a/t?cacert=f kafka://a/t?auth=tls&cert=f&key=f
		nats://a/s?credential=f nats://a/s?tls=1&tlscert=f&tlskey=f amqps://a/q?cacert=f mqtt://a/t?cert=f&key=f rediss://a?cacert=f
		grpcs://a?cacert=f sqs://a:1/q sqs://a:1/q?credpath=f sqs://a:1/q?credprofile=p https://sqs.a.amazonaws.com/1/q local://c`) {
		if _, err := Parse(url, false); err != nil {
			t.Errorf("%s: %v", url, err)
		}
		if _, err := Parse(url, true); err == nil || !strings.Contains(err.Error(), "only an admin") {
			t.Errorf("%s, restricted: %v", url, err)
		}
	}
}

func TestAPasswordOutOfPlaceIsRefusedAndHidden(t *testing.T) {
	for scheme := range brokers {
		for rest := range strings.FieldsSeq(`default:/hush@a:1/c hu/hush@a:1/c u:p@a:1/c,u:hush@a:2/c u:p@a/hush@b/c
			u:?hush@a/c u:?hush=x@a/c u:/x?hush@a/c u:#hush@a/c a/c?route=r,u:hush@b/c`) {
			url := scheme + "://" + rest
			if _, err := Parse(url, false); err == nil || !strings.Contains(err.Error(), "%") || strings.Contains(err.Error()+Redact(url), "hush") {
				t.Errorf("%s: %v, shown as %s", url, err, Redact(url))
			}
		}
	}
}

func TestSplit(t *testing.T) {
	for list, want := range map[string][]string{
		"http://a/h?fields=a,b":                {"http://a/h?fields=a,b"},
		"http://a/?x=1,y:2 , kafka://b/t":      {"http://a/?x=1,y:2", "kafka://b/t"},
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
		"sqs://a:1/q?endpoint=http://me:hush@b":  "sqs://a:1/q?endpoint=xxxxx",
		"stream://orders:eu":                     "stream://orders:eu",
	} {
		if got := Redact(url); got != want {
			t.Errorf("%s: %s", url, got)
		}
	}
}
