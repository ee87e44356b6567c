package store

// A Row is a job in the table of those that wait.
type Row struct {
	Entry
	Line int64 // the jobs of one queue that go out one at a time; 0 for a job that waits for no other
}

// A Mark says when a row is to be looked at again. Only the first row of a line needs one: the rest
// wait for that. The zero value is no mark.
type Mark struct {
	Wake int64
	Held int64 // positive if it waits for its endpoint to recover; the lowest is probed first
}

func (s *Store) countLine(line int64, n int) {
	if s.lines == nil {
		s.lines = new([1 << 16]uint32)
	}
	s.lines[uint16(line)] += uint32(n)
}

// AddWaiting adds a row to a queue.
func (s *Store) AddWaiting(queue int64, r *Row, m Mark) {
	s.countLine(r.Line, 1)
	s.Exec("INSERT INTO waiting VALUES (?, ?, ?, ?, ?, ?, ?)",
		int64(r.Number), queue, int64(r.Hook), r.Line, m.Wake, m.Held, s.encodeOne(&r.Entry))
}

// RemoveWaiting deletes rows.
func (s *Store) RemoveWaiting(rows []Row) {
	if len(rows) == 0 {
		return
	}
	numbers := make([]uint64, len(rows))
	for i := range rows {
		numbers[i] = rows[i].Number
		s.countLine(rows[i].Line, -1)
	}
	s.Exec("DELETE FROM waiting WHERE number"+inList, numberList(numbers))
}

// waiting returns the first rows of a query: up to limit, and none beyond the one that reaches bytes.
func (s *Store) waiting(limit, bytes int, where string, args ...any) (rows []Row) {
	var line int64
	var data []byte
	s.Each("SELECT line, data FROM waiting INDEXED BY "+where, args, []any{&line, &data}, func() bool {
		rows, bytes = append(rows, Row{s.decodeOne(data), line}), bytes-len(data)
		return len(rows) < limit && bytes > 0
	})
	if s.Err() != nil {
		return nil
	}
	return rows
}

// InQueue returns the first rows of a queue after a number.
func (s *Store) InQueue(queue int64, after uint64, limit int) []Row {
	return s.waiting(limit, s.limits.ChunkBytes, "by_queue WHERE queue = ? AND number > ? ORDER BY number", queue, int64(after))
}

// InLine returns the first rows of a line: at least one if it has any, and more while they fit.
func (s *Store) InLine(line int64, limit, bytes int) []Row {
	if s.lines == nil || s.lines[uint16(line)] == 0 {
		return nil
	}
	return s.waiting(limit, bytes, "by_line WHERE line = ? AND line <> 0 ORDER BY number", line)
}

// Woken returns the first of a hook's rows whose mark has fallen due.
func (s *Store) Woken(queue int64, hook uint64, now int64, limit, bytes int) []Row {
	return s.waiting(limit, bytes, "by_wake WHERE queue = ? AND hook = ? AND wake > 0 AND wake <= ? ORDER BY wake", queue, int64(hook), now)
}

// Held returns the first of a queue's rows that wait for its endpoint.
func (s *Store) Held(queue int64, limit, bytes int) []Row {
	return s.waiting(limit, bytes, "by_held WHERE queue = ? AND held > 0 ORDER BY held", queue)
}

// NextWake returns the earliest mark of a hook's rows, or 0.
func (s *Store) NextWake(queue int64, hook uint64) (wake int64) {
	s.One("SELECT wake FROM waiting INDEXED BY by_wake WHERE queue = ? AND hook = ? AND wake > 0 ORDER BY wake", []any{queue, int64(hook)}, &wake)
	return wake
}

// SetMark replaces a row's mark.
func (s *Store) SetMark(number uint64, m Mark) {
	s.Exec("UPDATE waiting SET wake = ?, held = ? WHERE number = ?", m.Wake, m.Held, int64(number))
}
