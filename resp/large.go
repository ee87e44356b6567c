package resp

import "runtime"

// copyStep bounds one copy within a large reply. The runtime cannot interrupt a copy, and a garbage
// collection that waits for one holds up other clients too.
const copyStep = 256 << 10

// makeRoom doubles a large buffer that is nearly full, before an append would copy it all at once.
func (w *Writer) makeRoom() {
	if len(w.buf) >= 4*copyStep && cap(w.buf)-len(w.buf) < copyStep {
		w.double()
	}
}

func (w *Writer) double() {
	buf := w.buf
	// Both are live during the copy, and what the budget does not know of counts towards maxmemory.
	if w.report(cap(buf) + 2*len(buf)); w.Full() {
		return
	}
	w.buf = make([]byte, len(buf), 2*len(buf))
	for from := 0; from < len(buf); from += copyStep {
		copy(w.buf[from:], buf[from:min(from+copyStep, len(buf))])
		runtime.Gosched()
	}
	w.meter()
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
	w.metered = len(w.buf)
	w.report(footprint(w.buf))
}

func (w *Writer) report(bytes int) {
	if w.memory == nil {
		return
	}
	if w.memory.Set(bytes); w.memory.Account.Evicted() {
		w.limit = -1
	}
}
