package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// minGarbage is how much garbage may always gather between collections.
const minGarbage = 16 << 20

// paceCollector lets garbage grow with what a collection costs, and not with the size of the heap.
//
// By default Go lets the heap double, to pay for tracing it. Points have no pointers and cost nothing
// to trace, so that would double the memory of a large fleet to save no work. An operator's GOGC wins.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		repace(struct{}{})
	}
})

// repace runs again after each collection, as the cleanup of an object that nothing refers to.
func repace(struct{}) {
	debug.SetGCPercent(gcPercent(readRuntime("/gc/heap/live:bytes"), readRuntime("/gc/scan/heap:bytes")))
	runtime.AddCleanup(new(*byte), repace, struct{}{})
}

func gcPercent(live, traced uint64) int {
	const least, most = 10, 400
	return int(min(max(100*max(minGarbage, traced)/max(live, 1), least), most))
}
