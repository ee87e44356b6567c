package http

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"time"

	"latlng/internal/destination"
)

// A draft is a request's bytes from its path on. Its buffers are reused.
type draft struct {
	head  []byte
	body  []byte // the one message's own, or array
	array []byte
}

func (d *draft) compose(t *Target, r *destination.Request, now time.Time) {
	b := d.head[:0]
	b = append(b, t.head...)
	b = append(b, "User-Agent: latlng\r\nContent-Type: application/json\r\n"...)
	for _, h := range r.Headers {
		b = append(append(append(append(b, h.Name...), ": "...), h.Value...), "\r\n"...)
	}
	if r.Batched {
		d.array = appendArray(d.array[:0], r.Messages)
		d.body = d.array
	} else {
		m := &r.Messages[0]
		b = m.Job.AppendJob(append(b, destination.JobHeader+": "...))
		b = m.Event.AppendEvent(append(b, "\r\n"+destination.EventHeader+": "...))
		b = append(b, "\r\n"...)
		d.body = m.Body
	}
	if len(r.SigningKeys) > 0 {
		b = appendSignatures(b, r, d.body, now)
	}
	b = strconv.AppendInt(append(b, "Content-Length: "...), int64(len(d.body)), 10)
	b = append(b, "\r\n\r\n"...)
	d.head = b
}

func appendArray(b []byte, messages []destination.Message) []byte {
	b = append(b, '[')
	for i := range messages {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, messages[i].Body...)
	}
	return append(b, ']')
}

// appendSignatures appends the headers of the Standard Webhooks specification.
func appendSignatures(b []byte, r *destination.Request, body []byte, now time.Time) []byte {
	b = append(b, "webhook-id: "...)
	mark := len(b)
	b = appendID(b, r)
	id := b[mark:]
	b = append(b, "\r\nwebhook-timestamp: "...)
	mark = len(b)
	b = strconv.AppendInt(b, now.Unix(), 10)
	timestamp := b[mark:]
	b = append(b, "\r\nwebhook-signature:"...)
	for _, key := range r.SigningKeys {
		mac := hmac.New(sha256.New, key)
		for _, part := range [][]byte{id, dot, timestamp, dot, body} {
			mac.Write(part)
		}
		b = base64.StdEncoding.AppendEncode(append(b, " v1,"...), mac.Sum(nil))
	}
	return append(b, "\r\n"...)
}

var dot = []byte{'.'}

// appendID appends a request's webhook-id. A batch's is the same whenever it holds the same jobs,
// in whatever order.
func appendID(b []byte, r *destination.Request) []byte {
	if !r.Batched {
		return r.Messages[0].Event.AppendEvent(b)
	}
	var id [16]byte
	var job [64]byte
	for i := range r.Messages {
		sum := sha256.Sum256(r.Messages[i].Job.AppendJob(job[:0]))
		for j := range id {
			id[j] ^= sum[j]
		}
	}
	return hex.AppendEncode(append(b, "batch_"...), id[:])
}
