//go:build !unix

package command

// cpuStats has nothing to report without getrusage. The metrics have the process's CPU time.
func cpuStats() []stat { return nil }
