package resp

// Restart takes back all that has been described of the innermost reply, so that a handler can run again.
func (w *Writer) Restart() {
	depth := len(w.open) - 1
	for w.open[depth].kind != kindReply {
		depth--
	}
	w.open, w.name, w.extra = w.open[:depth+1], "", false
	reply := &w.open[depth]
	w.buf, reply.values = w.buf[:reply.start], 0
	reply.hidden = w.limit == 0 || depth > 0 && w.open[depth-1].hidden
	if w.format.JSON && !reply.hidden {
		if depth == 0 {
			w.buf = append(w.buf, bulkHeader...)
		}
		w.buf = append(w.buf, `{"ok":true`...)
	}
}
