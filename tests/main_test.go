// Package tests drives the built programs from outside, as their users do.
package tests

import (
	"testing"

	"latlng/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
