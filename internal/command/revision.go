package command

import (
	"errors"
	"fmt"
	"hash/crc32"

	"latlng/hooks"
)

// ErrReplaced refuses a request that was meant for an earlier fence of the same name.
var ErrReplaced = errors.New("the fence has been replaced since that revision")

// Revision tells a fence from any other that has had its name. It changes when the fence is created
// anew or given another search, but not with its zones or its delivery.
func Revision(h *hooks.Hook) string {
	sum := crc32.NewIEEE()
	for _, word := range h.Search {
		fmt.Fprintf(sum, "%d %s", len(word), word)
	}
	return fmt.Sprintf("%x-%08x", h.ID, sum.Sum32())
}
