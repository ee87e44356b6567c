// Package command is the command language: its table, its grammar, its access
// checks and its replies.
//
// A request takes the same two steps wherever it comes from. Preparing it finds
// its row in the table, checks the user's rights and parses the arguments into
// a typed command, all outside any lock. Running it hands that command a call:
// the user, the reply's writer, and the engine under the lock that the row asks
// for. A [Session] does this for a connection, and runs consecutive writes under
// one lock; EXEC and scripts run many commands in one call; and [Service.Do]
// runs commands that the HTTP front end built by itself.
//
// # Adding a command
//
// The files named cmd_* hold the commands, one area each, and the rest is the
// machinery that they share. Those in cmd_http_* are built by the HTTP front end alone.
// Register a row in the file of its area:
//
//	func init() {
//		register(spec{
//			name: "EXISTS", arity: 3, keys: 1, role: access.Read, mode: modeRead,
//			group: groupObjects, syntax: "key id", summary: "Tell whether an object exists.",
//			parse: parseExists,
//		})
//	}
//
//	func parseExists(p *parser) command {
//		key, id := p.Next(), p.Next() // the parser keeps its first error
//		return runFunc(func(x *call) error {
//			view, err := x.existing(key) // checks the user's collections
//			if err != nil {
//				return err // replaces whatever was written
//			}
//			x.reply.Name("exists").Bool(view.Get(id, &x.object))
//			return nil
//		})
//	}
//
// Arguments left unread are an error, and a reply left empty is OK. The reply is
// described once; [resp.Writer] says how RESP and JSON render it. A command that
// the HTTP front end needs is an exported struct that implements [Command] and
// leaves its result in its fields; [Set] is one.
package command
