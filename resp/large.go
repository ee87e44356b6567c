package resp

import "runtime"

// copyStep bounds one copy within a large reply. The runtime cannot interrupt a copy, and a garbage
// collection that waits for one holds up other clients too.
const copyStep = 256 << 10

// withRoom doubles a large buffer that is nearly full, before an append would copy it all at once.
func withRoom(buf []byte) []byte {
	if len(buf) < 4*copyStep || cap(buf)-len(buf) >= copyStep {
		return buf
	}
	return doubled(buf)
}

func doubled(buf []byte) []byte {
	grown := make([]byte, len(buf), 2*len(buf))
	for from := 0; from < len(buf); from += copyStep {
		copy(grown[from:], buf[from:min(from+copyStep, len(buf))])
		runtime.Gosched()
	}
	return grown
}

// moveRight moves buf[start:end] towards the end of buf, which has room for that.
func moveRight(buf []byte, start, end, by int) {
	for ; end-start > copyStep; end -= copyStep {
		copy(buf[end-copyStep+by:], buf[end-copyStep:end])
		runtime.Gosched()
	}
	copy(buf[start+by:], buf[start:end])
}

// meterStep is how much a reply grows between reports to the budget.
const meterStep = 64 << 10

// meter reports a reply that is still being built, since many clients may ask for large ones
// at once. If that costs the client its connection, every reply is full from then on.
func (w *Writer) meter() {
	if w.metered = len(w.buf); w.memory == nil {
		return
	}
	if w.memory.Set(footprint(w.buf)); w.memory.Account.Evicted() {
		w.limit = -1
	}
}
