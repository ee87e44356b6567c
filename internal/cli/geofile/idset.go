package geofile

import "hash/maphash"

// maxTrackedIDs ids fit in a table of 16 MiB.
const maxTrackedIDs = 1_500_000

// idSet finds repeated ids in bounded memory, by keeping the hashes of the first maxTrackedIDs.
type idSet struct {
	hashes []uint64 // open addressing, at most three quarters full; 0 is a free slot
	count  int
}

var idSeed = maphash.MakeSeed()

// add reports whether the id is known already.
func (s *idSet) add(id string) bool {
	if 4*s.count >= 3*len(s.hashes) {
		s.grow()
	}
	hash := max(maphash.String(idSeed, id), 1)
	slot := s.find(hash)
	known := *slot == hash
	if !known && s.count < maxTrackedIDs {
		*slot = hash
		s.count++
	}
	return known
}

// find returns the slot that holds a hash, or the free one that would.
func (s *idSet) find(hash uint64) *uint64 {
	mask := uint64(len(s.hashes) - 1)
	for i := hash; ; i++ {
		if slot := &s.hashes[i&mask]; *slot == hash || *slot == 0 {
			return slot
		}
	}
}

func (s *idSet) grow() {
	old := s.hashes
	s.hashes = make([]uint64, max(512, 8*len(old)))
	for _, hash := range old {
		if hash != 0 {
			*s.find(hash) = hash
		}
	}
}
