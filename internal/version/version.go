// Package version names the build that is running.
package version

import (
	"runtime/debug"
	"strings"
)

// release is set by a release build: -ldflags "-X latlng/internal/version.release=1.2.3".
var release string

// String is the release or, failing that, what Go derived from the checkout.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		if tagged, ok := strings.CutPrefix(info.Main.Version, "v"); ok {
			return tagged
		}
	}
	return "0.0.0-devel"
}
