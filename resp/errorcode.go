package resp

import (
	"slices"
	"strings"

	"github.com/tidwall/redcon"
)

// errorCodes are listed, because clients take an error's first word for its code, and many a
// message begins with a keyword in capitals that is none.
var errorCodes = []string{
	"BUSYGROUP", "CLUSTERDOWN", "ERR", "EXECABORT", "LOADING", "MASTERDOWN",
	"NOAUTH", "NOGROUP", "NOPERM", "NOPROTO", "NOSCRIPT", "OOM", "READONLY",
}

func appendError(dst []byte, message string) []byte {
	if word, _, _ := strings.Cut(message, " "); !slices.Contains(errorCodes, word) {
		message = "ERR " + message
	}
	return redcon.AppendError(dst, message)
}

func appendCustomError(dst []byte, message string) []byte {
	if word, _, _ := strings.Cut(message, " "); word == "" || strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		return appendError(dst, message)
	}
	return redcon.AppendError(dst, message)
}
