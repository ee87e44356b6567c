package command

import (
	"slices"
	"strconv"
	"strings"

	"latlng/internal/access"
	"latlng/internal/destination/redact"
	"latlng/internal/destination/router"
	"latlng/internal/lang/args"
	"latlng/internal/storage/record"
)

// Hidden stands in listings for a secret, a header's value or a URL's password.
const Hidden = redact.Hidden

func redactURLs(urls []string) []string {
	shown := make([]string, len(urls))
	for i, endpoint := range urls {
		shown[i] = router.Redact(endpoint)
	}
	return shown
}

// redactDelivery hides the secrets of a SETHOOK or a SETSUB from MONITOR.
func redactDelivery(words [][]byte) [][]byte {
	return redactOptions(words, func(i int) bool { return i == 2 })
}

// redactOptions hides the secrets in the words after a hook's name. Any word may be spelled like a
// keyword, so it looks at every one: that can hide too much, but never too little.
func redactOptions(words [][]byte, isURLs func(i int) bool) [][]byte {
	shown := slices.Clone(words)
	for i := 2; i < len(words); i++ {
		if i > 2 && args.Is(words[i-1], "SECRET") || i > 3 && args.Is(words[i-2], "HEADER") {
			shown[i] = redacted
		} else if isURLs(i) {
			shown[i] = []byte(strings.Join(redactURLs(router.Split(string(words[i]))), ","))
		}
	}
	return shown
}

// A HiddenError says that a value which a listing hides has to be given again.
type HiddenError struct {
	Member string // of a Definition, as a dotted path
	Reason string
}

func (e *HiddenError) Error() string { return e.Member + ": " + e.Reason }

// URLMember names the member of a Definition that holds a delivery's URL number i.
func URLMember(i int) string {
	if i == 0 {
		return "endpoint"
	}
	return "failover." + strconv.Itoa(i-1)
}

// KeepHidden puts back into d what a listing of old hides, so that what was read can be sent back.
func KeepHidden(d, old *record.Delivery, user *access.User) error {
	const nothingKept = "is hidden, and there is no earlier value to keep"
	d.URLs = slices.Clone(d.URLs)
	shown, moved := redactURLs(old.URLs), false
	for i, endpoint := range d.URLs {
		if same := slices.Index(shown, endpoint); same >= 0 {
			d.URLs[i] = old.URLs[same]
		} else if hasHiddenCredential(endpoint) {
			return &HiddenError{URLMember(i), "its password is hidden: give it again when the URL changes"}
		}
		moved = moved || !slices.ContainsFunc(old.URLs, func(known string) bool { return router.SameReceiver(known, d.URLs[i]) })
	}
	if d.Secret == Hidden {
		if d.Secret = old.Secret; d.Secret == "" {
			return &HiddenError{"secret", nothingKept}
		}
	}
	for i, header := range d.Headers {
		switch same := findHeader(old.Headers, header.Name); {
		case header.Value != Hidden:
		case same < 0:
			return &HiddenError{"headers." + header.Name, nothingKept}
		case moved && !user.IsAdmin():
			// Otherwise anyone who may write could read the value, by having it sent to a host of theirs.
			return &HiddenError{"headers." + header.Name, "is hidden: give it again to send it to another host"}
		default:
			d.Headers[i].Value = old.Headers[same].Value
		}
	}
	return nil
}

// hasHiddenCredential reports whether a URL has Hidden where a credential goes, in its user or in an option.
func hasHiddenCredential(endpoint string) bool {
	filled := strings.ReplaceAll(endpoint, Hidden, "secret")
	return router.Redact(endpoint) == endpoint && router.Redact(filled) != filled
}

func findHeader(headers []record.Pair, name string) int {
	return slices.IndexFunc(headers, func(h record.Pair) bool { return strings.EqualFold(h.Name, name) })
}
