package store

import "hash/crc32"

// objectSum lets a search by object pass over other rows without reading them.
func objectSum(id []byte) int64 { return int64(crc32.ChecksumIEEE(id)) + 1 }

// AddDead adds a dead letter.
func (s *Store) AddDead(e *Entry) {
	s.Exec("INSERT INTO dead VALUES (?, ?, ?, ?)", int64(e.Number), int64(e.Hook), objectSum(e.Job().ID), s.encodeOne(e))
}

// RemoveDead deletes dead letters.
func (s *Store) RemoveDead(numbers []uint64) {
	if len(numbers) > 0 {
		s.Exec("DELETE FROM dead WHERE number"+inList, numberList(numbers))
	}
}

// Dead looks at up to limit dead letters after a number, of one hook or, for 0, of all. It returns
// those that may be of an object, or all if that is empty, and the last number that it looked at: 0 if
// there was none.
func (s *Store) Dead(hook uint64, object string, after uint64, limit int) (entries []Entry, reached uint64) {
	const columns = "SELECT number, iif(?1 IN (0, object), data, NULL) FROM dead "
	query, args := columns+"WHERE number > ?2 ORDER BY number", []any{int64(0), int64(after)}
	if hook != 0 {
		query, args = columns+"INDEXED BY by_hook WHERE hook = ?3 AND number > ?2 ORDER BY number", append(args, int64(hook))
	}
	if object != "" {
		args[0] = objectSum([]byte(object))
	}
	var number int64
	var data []byte
	bytes := 4 * s.limits.ChunkBytes
	s.Each(query, args, []any{&number, &data}, func() bool {
		if data != nil {
			entries = append(entries, s.decodeOne(data))
		}
		limit, bytes = limit-1, bytes-len(data)
		return limit > 0 && bytes > 0
	})
	if s.Err() != nil {
		return nil, 0
	}
	return entries, uint64(number)
}
