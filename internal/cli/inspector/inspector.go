// Package inspector is a webhook endpoint that checks signatures and reports each request.
package inspector

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"
)

// maxBody is above the largest object that a server takes by default.
const maxBody = 256 << 20

// A Verdict says what became of a request's signature.
type Verdict string

// The verdicts.
const (
	Valid     Verdict = "valid"
	Invalid   Verdict = "invalid"   // or absent, though there is a secret to check it with
	Unchecked Verdict = "unchecked" // there is one, but no secret
	Unsigned  Verdict = "unsigned"
)

// A Delivery is one request, and its answer.
type Delivery struct {
	Time      time.Time `json:"time"`
	Path      string    `json:"path"`
	ID        string    `json:"webhook_id,omitzero"`
	Signature Verdict   `json:"signature"`
	Fault     string    `json:"signature_error,omitzero"`
	Status    int       `json:"status"`
	Body      string    `json:"body"`
}

// Batched reports whether the body is an array of events, as it is from a hook with BATCH.
func (d Delivery) Batched() bool { return strings.HasPrefix(d.Body, "[") && gjson.Valid(d.Body) }

// Events returns the text of each event in the body.
func (d Delivery) Events() []string {
	if !d.Batched() {
		return []string{d.Body}
	}
	var events []string
	for _, event := range gjson.Parse(d.Body).ForEach {
		events = append(events, event.Raw)
	}
	return events
}

// An Inspector is an [http.Handler]. It calls its functions for one request at a time, before it answers.
type Inspector struct {
	Verifier *standardwebhooks.Webhook // nil to check nothing
	// Answer chooses the status of a request that is not refused for its signature.
	Answer func(Delivery) int
	Report func(Delivery)

	mu sync.Mutex
}

func (in *Inspector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "webhooks come by POST", http.StatusMethodNotAllowed)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	d := Delivery{Time: time.Now(), Path: r.URL.Path, ID: r.Header.Get(standardwebhooks.HeaderWebhookID), Body: string(body)}
	d.Signature, d.Fault = in.check(body, r.Header)

	in.mu.Lock()
	if d.Status = http.StatusUnauthorized; d.Signature != Invalid {
		d.Status = in.Answer(d)
	}
	in.Report(d)
	in.mu.Unlock()

	w.Header().Set("Content-Type", "text/plain")
	w.WriteHeader(d.Status)
	_, _ = io.WriteString(w, d.Fault) // for the sender's ledger, if it is still there
}

func (in *Inspector) check(body []byte, header http.Header) (verdict Verdict, fault string) {
	switch {
	case in.Verifier != nil:
		if err := in.Verifier.Verify(body, header); err != nil {
			return Invalid, err.Error()
		}
		return Valid, ""
	case header.Get(standardwebhooks.HeaderWebhookSignature) != "":
		return Unchecked, ""
	}
	return Unsigned, ""
}
