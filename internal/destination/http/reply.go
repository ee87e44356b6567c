package http

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"latlng/internal/destination"
)

const maxRetryAfter = time.Hour

// A reply is what matters of a response.
type reply struct {
	status     int
	retryAfter string // the header, as sent
	start      []byte // the first bytes of the body
	followed   bool   // another response came right behind it
}

func (r *reply) result() destination.Result {
	result := destination.Result{Fault: faultOf(r.status), Status: r.status, Reply: r.start}
	if result.Fault != destination.None {
		result.Error = statusText(r.status)
	}
	if r.retryAfter != "" {
		result.RetryAfter = parseRetryAfter(r.retryAfter, time.Now())
	}
	return result
}

func statusText(status int) string {
	return strings.TrimSpace("HTTP " + strconv.Itoa(status) + " " + http.StatusText(status))
}

func faultOf(status int) destination.Fault {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return destination.Unreadable
	case http.StatusRequestTimeout:
		return destination.Unavailable
	case http.StatusGone:
		return destination.Gone
	case http.StatusTooManyRequests:
		return destination.Throttled
	}
	switch status / 100 {
	case 2:
		return destination.None
	case 5:
		return destination.Unavailable
	}
	return destination.Rejected
}

// parseRetryAfter reads the header in either of its forms. What is malformed asks for no wait.
func parseRetryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	return 0
}
