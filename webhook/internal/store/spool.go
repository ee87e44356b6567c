package store

import (
	"cmp"
	"slices"

	"latlng/internal/storage/record"
	"latlng/webhook/internal/ring"
)

// A Spool is jobs in the order of their numbers, in chunks that do not overlap. The last chunk, the
// tail, stays in memory until it is full, so adding the newest job runs no SQL.
type Spool struct {
	store *Store
	id    int64
	len   int

	stored   uint64 // no chunk in SQLite has a job beyond this; 0 if there is none
	chunks   int
	tail     []byte  // encoded entries, all beyond stored
	tailLast Entry   // without its record
	busy     bool    // it has filled a tail, so the next is not worth growing by steps
	late     []Entry // added out of order, and not yet in their chunks

	tailLink, lateLink ring.Link[*Spool]
}

// NewSpool returns an empty spool.
func (s *Store) NewSpool() *Spool {
	s.lastQueue++
	p := &Spool{store: s, id: s.lastQueue}
	p.tailLink.Owner, p.lateLink.Owner = p, p
	return p
}

// ID tells the spool from all others of its store. It also names the waiting rows of the same queue.
func (p *Spool) ID() int64 { return p.id }

// Len returns the number of jobs.
func (p *Spool) Len() int { return p.len }

// Add copies a job into the spool.
func (p *Spool) Add(e *Entry) {
	p.len++
	if e.Number > max(p.stored, p.tailLast.Number) {
		p.extend(e)
		return
	}
	p.late = append(p.late, *e)
	p.late[len(p.late)-1].Record = slices.Clone(e.Record)
	p.store.unsorted.Join(&p.lateLink)
}

// extend adds a job that is beyond all others.
func (p *Spool) extend(e *Entry) {
	s := p.store
	s.tailBytes -= cap(p.tail)
	if p.busy {
		p.tail, p.busy = make([]byte, 0, s.limits.ChunkBytes+len(e.Record)), false
	}
	p.tail = e.append(p.tail, &p.tailLast)
	p.tailLast = Entry{Number: e.Number, Seq: e.Seq}
	s.tailBytes += cap(p.tail)
	s.tails.Join(&p.tailLink)
	if len(p.tail) >= s.limits.ChunkBytes {
		p.finishTail()
		p.busy = true
	}
	for s.tailBytes > s.limits.TailBytes {
		s.tails.Front().finishTail()
	}
}

func (p *Spool) finishTail() {
	p.insert(p.tailLast.Number, p.tail)
	p.dropTail()
}

func (p *Spool) dropTail() {
	p.store.tailBytes -= cap(p.tail)
	p.tail, p.tailLast = nil, Entry{}
	p.tailLink.Leave()
}

func (p *Spool) insert(last uint64, data []byte) {
	s := p.store
	s.compressed = seal(s.compressor.Compress(record.Zstd, s.compressed, data))
	s.Exec("INSERT INTO chunks VALUES (?, ?, ?)", p.id, int64(last), s.compressed)
	p.chunks++
	p.stored = max(p.stored, last)
}

// A Chunk is a run of a spool's jobs. It can be used again, which ends the life of its records.
type Chunk struct {
	Entries []Entry

	row  int64 // 0 for the tail
	len  int
	data []byte
}

// Read fills c with the first chunk that has a job beyond a number, and reports whether there is
// one. The chunk may have earlier jobs too.
func (p *Spool) Read(after uint64, c *Chunk) bool {
	p.sort()
	return p.read(after, c)
}

func (p *Spool) read(after uint64, c *Chunk) bool {
	const query = "SELECT rowid, data FROM chunks INDEXED BY by_last WHERE queue = ? AND last > ? ORDER BY last"
	s := p.store
	c.Entries, c.row = c.Entries[:0], 0
	var sealed []byte
	if after < p.stored && s.One(query, []any{p.id, int64(after)}, &c.row, &sealed) {
		var err error
		c.data, err = s.compressor.Decompress(record.Zstd, c.data, s.unseal(sealed))
		s.Fail(err)
		c.Entries = s.decodeAll(c.Entries, c.data)
	} else if after < p.tailLast.Number {
		c.Entries = s.decodeAll(c.Entries, p.tail) // a tail's bytes are never written twice
	}
	c.len = len(c.Entries)
	return c.len > 0 && s.Err() == nil
}

// Write replaces the chunk that was last read into c by what is left in c.Entries. Since that read,
// the spool must not have changed, nor may any spool of the store have been added to.
func (p *Spool) Write(c *Chunk) {
	if len(c.Entries) != c.len {
		p.len -= c.len - len(c.Entries)
		p.replace(c)
	}
}

func (p *Spool) replace(c *Chunk) {
	s := p.store
	if c.row == 0 {
		p.dropTail()
		for i := range c.Entries {
			p.extend(&c.Entries[i])
		}
		return
	}
	s.Exec("DELETE FROM chunks WHERE rowid = ?", c.row)
	if p.chunks--; p.chunks == 0 {
		p.stored = 0
	}
	data, before := s.encoded[:0], &Entry{}
	for i := range c.Entries {
		e := &c.Entries[i]
		data, before = e.append(data, before), e
		// A chunk may run over by half, so that adding a job to a full one leaves no sliver.
		if left := len(c.Entries) - 1 - i; left == 0 || len(data) >= s.limits.ChunkBytes && left*len(e.Record) > len(data)/2 {
			p.insert(e.Number, data)
			data, before = data[:0], &Entry{}
		}
	}
	s.encoded = data
}

// Sort puts the jobs that were added out of order into their chunks, which frees their memory.
func (s *Store) Sort() {
	for s.unsorted.Len() > 0 {
		s.unsorted.Front().sort()
	}
}

func (p *Spool) sort() {
	late := p.late
	p.late = nil
	p.lateLink.Leave()
	slices.SortFunc(late, byNumber)
	var c Chunk
	for len(late) > 0 && p.read(late[0].Number, &c) {
		n, _ := slices.BinarySearchFunc(late, c.Entries[c.len-1], byNumber)
		c.Entries, late = append(c.Entries, late[:n]...), late[n:]
		slices.SortFunc(c.Entries, byNumber)
		p.replace(&c)
	}
	// The jobs that these came after have left since.
	for i := range late {
		p.extend(&late[i])
	}
}

func byNumber(a, b Entry) int { return cmp.Compare(a.Number, b.Number) }
