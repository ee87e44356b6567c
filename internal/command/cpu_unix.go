//go:build unix

package command

import (
	"syscall"
	"time"
)

func cpuStats() []stat {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return nil
	}
	return []stat{
		figure("used_cpu_sys", time.Duration(usage.Stime.Nano()).Seconds()),
		figure("used_cpu_user", time.Duration(usage.Utime.Nano()).Seconds()),
	}
}
