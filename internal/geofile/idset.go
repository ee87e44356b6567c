package geofile

import "hash/maphash"

const (
	idSlots       = 1 << 21 // 16 MiB, resident only where touched
	maxRemembered = 1_500_000
)

// idSet finds repeated ids in fixed memory, by keeping the hashes of the first maxRemembered.
type idSet struct {
	seed   maphash.Seed
	hashes []uint64 // open addressing; 0 is a free slot
	count  int
}

// add reports whether the id is known already.
func (s *idSet) add(id string) bool {
	if s.hashes == nil {
		s.seed, s.hashes = maphash.MakeSeed(), make([]uint64, idSlots)
	}
	hash := max(maphash.String(s.seed, id), 1)
	slot := hash % idSlots
	for ; s.hashes[slot] != 0; slot = (slot + 1) % idSlots {
		if s.hashes[slot] == hash {
			return true
		}
	}
	if s.count < maxRemembered {
		s.hashes[slot] = hash
		s.count++
	}
	return false
}
