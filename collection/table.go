package collection

import (
	"bytes"
	"hash/maphash"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/paged"
)

const (
	firstShardSlots = 4
	shardSlots      = paged.PageBytes / 8
)

var idSeed = maphash.MakeSeed()

// hashID hashes an id. The high bits choose a shard and the low bits a slot.
//
// With uniform hashes all shards would fill and split at the same moment, and
// the table's size would jump twofold. Bending u into (2u + u²)/3 makes the
// first shards fill twice as fast as the last, so growth is smooth.
func hashID(id []byte) uint32 {
	hash := maphash.Bytes(idSeed, id)
	u := hash >> 32
	bent := (2*u + u*u>>32) / 3
	return uint32(bent&^(shardSlots-1) | hash&(shardSlots-1))
}

// A slot is a hash above a handle plus one; zero is an empty slot.
type slot uint64

func slotOf(hash, handle uint32) slot { return slot(hash)<<32 | slot(handle+1) }
func (s slot) hash() uint32           { return uint32(s >> 32) }
func (s slot) handle() uint32         { return uint32(s) - 1 }

// A table finds handles by the hash of their id, by extendible hashing. Each
// shard is one page, probed linearly, and splits on its own when it fills, so
// growth never rehashes more than a page.
type table struct {
	shards paged.Pages[slot]   // each a power of two long, with an empty slot
	routes paged.Array[uint32] // the shard for each value of a hash's top depth bits
	depth  uint8
	usage  []shardUsage // by shard; the writer's alone
}

type shardUsage struct {
	count uint16
	depth uint8 // how many top bits the hashes in it share
}

func (t *table) init(clock *paged.Clock) {
	t.shards.Attach(clock)
	t.routes.Attach(clock)
	t.shards.Insert(0, make([]slot, firstShardSlots))
	*t.routes.Edit(0) = 0
	t.usage = make([]shardUsage, 1)
}

func (t *table) route(hash uint32) int { return int(*t.routes.At(hash >> (32 - t.depth))) }

// find returns the handle of the object with an id and, for a bare point, its
// position. That is fetched before the ids are compared, so that the cache
// misses overlap; it also brings in the leaf that a Put goes on to change.
func (c *contents) find(id []byte, hash uint32) (handle uint32, p geo.Point, ok bool) {
	slots := c.table.shards.Read(c.table.route(hash))
	mask := uint32(len(slots) - 1)
	for i := hash & mask; slots[i] != 0; i = (i + 1) & mask {
		if slots[i].hash() != hash {
			continue
		}
		handle = slots[i].handle()
		if p = c.position(handle); bytes.Equal(c.id(handle), id) {
			return handle, p, true
		}
	}
	return 0, geo.Point{}, false
}

func (t *table) insert(s slot) {
	shard := t.route(s.hash())
	for int(t.usage[shard].count) >= len(t.shards.Read(shard))*7/8 {
		t.grow(shard, s.hash())
		shard = t.route(s.hash())
	}
	t.place(shard, s)
}

func (t *table) place(shard int, s slot) {
	slots := t.shards.Write(shard)
	mask := uint32(len(slots) - 1)
	i := s.hash() & mask
	for slots[i] != 0 {
		i = (i + 1) & mask
	}
	slots[i] = s
	t.usage[shard].count++
}

// grow makes room in the shard that hash routes to.
func (t *table) grow(shard int, hash uint32) {
	var buffer [shardSlots]slot
	old := buffer[:copy(buffer[:], t.shards.Read(shard))]
	if len(old) < shardSlots {
		t.shards.Set(shard, make([]slot, 2*len(old)))
	} else {
		clear(t.shards.Write(shard))
		t.addSibling(shard, hash)
	}
	t.usage[shard].count = 0
	for _, s := range old {
		if s != 0 {
			t.place(t.route(s.hash()), s)
		}
	}
}

// addSibling routes the upper half of a shard's hashes to a new shard.
func (t *table) addSibling(shard int, hash uint32) {
	if t.usage[shard].depth == t.depth {
		t.depth++
		for i := uint32(1)<<t.depth - 1; i > 0; i-- {
			target := *t.routes.At(i / 2)
			*t.routes.Edit(i) = target
		}
	}
	t.usage[shard].depth++
	sibling, depth := t.shards.Len(), t.usage[shard].depth
	t.shards.Insert(sibling, make([]slot, shardSlots))
	t.usage = append(t.usage, shardUsage{depth: depth})
	spread := t.depth - depth
	first := (hash>>(32-depth) | 1) << spread
	for i := range uint32(1) << spread {
		*t.routes.Edit(first + i) = uint32(sibling)
	}
}

// remove deletes a slot that is present. Later slots of its run move back
// into the gap, so there are no tombstones for churn to pile up.
func (t *table) remove(s slot) {
	shard := t.route(s.hash())
	slots := t.shards.Write(shard)
	mask := uint32(len(slots) - 1)
	gap := s.hash() & mask
	for slots[gap] != s {
		gap = (gap + 1) & mask
	}
	for i := (gap + 1) & mask; slots[i] != 0; i = (i + 1) & mask {
		if (i-slots[i].hash())&mask >= (i-gap)&mask {
			slots[gap], gap = slots[i], i
		}
	}
	slots[gap] = 0
	t.usage[shard].count--
}
