// Package aof is the primary log: it puts opaque batches in order, makes them
// durable, gives them back after a crash, and replaces old ones by a snapshot.
// [Open] returns a [Log] on files, and [NewMemory] one that keeps nothing.
//
// # Committing
//
// A batch is appended, then written, then synced:
//
//	Append -> buffer --write--> reserved space --fdatasync--> disk
//	                 ^ Wait, with everysec     ^ Wait, WaitSynced
//
// Append only copies. The first goroutine to wait does the write and the sync
// itself, for every batch in the buffer, while those that come later gather for
// the next round; so an idle log costs no hand-over, and a busy one shares its
// syncs. Batches that nobody waits for are written by a timer and synced late,
// where a waiter's sync has usually covered them.
//
// Writes land in space that was filled with zeros beforehand. That is how a full
// disk is found before a batch is accepted, and it leaves a sync no metadata to
// commit.
//
// # Files
//
//	latlng-00000007.snapshot   the state that everything before log 7 led to
//	latlng-00000007.aof        sealed by a compaction that has not committed
//	latlng-00000008.aof        live:  header | frame | frame | mark | zeros
//
//	frame: length | count | sequence | synced offset | body CRC | head CRC | batches
//
// A log gets its name only when the one before it is complete and synced, and a
// snapshot only when it and its log are. So a crash can tear nothing but the
// unsynced end of the newest log, and each frame says where that began.
// Package logfile defines the bytes, and package record what a batch holds.
package aof
