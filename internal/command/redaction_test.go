package command

import (
	"testing"

	"latlng/internal/access"
	"latlng/internal/storage/record"
)

func TestAHiddenHeaderStaysWithItsReceiver(t *testing.T) {
	const queue = "sqs://k:s@r:1/q"
	for _, c := range []struct {
		from, to string
		kept     bool
	}{
		{"http://a/x", "http://A:80/y", true},
		{"http://a/x", "http://b/x", false},
		{"https://a:1/x", "http://a:1/x", false},
		{queue, "sqs://k:xxxxx@r:1/q", true},
		{queue, "sqs://k:s@r:1/other", true},
		{queue, queue + "?endpoint=http://127.0.0.1:1", false},
		{queue, "sqs://k:s@r:2/q", false},
		{"https://k:s@sqs.r.amazonaws.com/1/q", "https://k:s@sqs.r.amazonaws.com/2/q", false},
		{"amqp://a/ours/q", "amqp://a/theirs/q", false},
		{"nats://us:p@a/s", "nats://them:p@a/s", false},
		{"nats://token@a/s", "nats://xxxxx@a/s", true},
	} {
		old := record.Delivery{URLs: []string{c.from}, Headers: []record.Pair{{Name: "X-Key", Value: "hush"}}}
		d := record.Delivery{URLs: []string{c.to}, Headers: []record.Pair{{Name: "X-Key", Value: Hidden}}}
		if err := KeepHidden(&d, &old, new(access.User)); (err == nil) != c.kept || (d.Headers[0].Value == "hush") != c.kept {
			t.Errorf("from %s to %s: %v, with %v", c.from, c.to, err, d.Headers)
		}
	}
}
