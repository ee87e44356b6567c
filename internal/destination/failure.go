package destination

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
)

const maxErrorBytes = 256

// Failure returns the result of an error. It has the given fault, unless the error is a deadline's,
// a shortage of sockets, or a link's failure to connect.
func Failure(fault Fault, err error) Result {
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		return Result{Fault: Timeout, Error: "timeout"}
	}
	if _, ok := errors.AsType[shortageError](err); ok {
		fault = Shortage
	} else if _, ok := errors.AsType[unreachableError](err); ok {
		fault = Unreachable
	}
	text := cmp.Or(err.Error(), "failed")
	if text == io.EOF.Error() {
		text = "the connection was closed"
	}
	return Result{Fault: fault, Error: strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "\uFFFD")}
}

// Fill gives every message the same result.
func Fill(results []Result, r Result) {
	for i := range results {
		results[i] = r
	}
}
