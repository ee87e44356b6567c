// Package migrate copies a running Tile38, or Redis's GEO sets, into latlng. It only reads the source.
//
// A Tile38 is copied in three steps.
//
//  1. Follow. Tile38 streams its append-only file, which is a list of commands, and its writes to
//     objects are sent on to latlng. Hooks and channels are held back, so history raises no event.
//     So are expiries: the log has them in seconds from a moment that it does not record, and it has
//     a DEL for each object that did expire.
//  2. Reconcile, with Tile38's writers paused. The log is not the whole truth: it lacks JDEL, for
//     one. So the objects are compared, those that differ are copied again, and each gets the time
//     that it has left.
//  3. Define the fences. This comes last so that a correction raises no event, and so that writers
//     can move to latlng at once, with no comparison still running to mistake their writes for faults.
package migrate

// An Observer is told how a migration is going. Texts may quote a server, but never a password.
type Observer interface {
	// Progress is called often. Each text replaces the one before.
	Progress(text string)
	// Note tells of something that happened once.
	Note(text string)
}

// A Result is what a migration did.
type Result struct {
	Objects, Collections int
	Hooks, Channels      int
	// Problems names each thing that was not carried over, and why.
	Problems []string
}
