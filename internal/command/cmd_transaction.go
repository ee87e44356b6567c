package command

import (
	"errors"
	"fmt"
	"strings"

	"latlng/internal/access"
	"latlng/resp"
)

func init() {
	register(spec{
		name: "MULTI", arity: 1, role: access.Read, mode: modeSession, flags: flagImmediate, group: groupTransactions,
		summary: "Start queueing commands, to run them as one atomic batch.",
		notes: "A command that is refused while it is queued, for its syntax, the user's rights or `max_transaction_size`, " +
			"makes EXEC run nothing. Commands about the connection, the server or the webhook queue cannot be queued, " +
			"except XACK and XDEL in a transaction that uses no collection or hook.",
		parse: plain(multi),
	}, spec{
		name: "EXEC", arity: 1, role: access.Read, mode: modeSession, flags: flagImmediate, group: groupTransactions,
		summary: "Run the queued commands, and return their replies.",
		notes:   "No other client sees part of the batch, and a crash keeps all of it or none. There is no rollback: a command that fails does not undo or stop the others.",
		parse:   func(*parser) command { return new(execution) },
	}, spec{
		name: "DISCARD", arity: 1, role: access.Read, mode: modeSession, flags: flagImmediate, group: groupTransactions,
		summary: "Forget the queued commands.",
		parse:   plain(discard),
	})
}

//nolint:staticcheck,revive // Redis's words, which clients match.
var errAborted = errors.New("EXECABORT Transaction discarded because of previous errors.")

// What a queued command and each of its words cost, beyond their bytes.
const stepOverhead, wordOverhead = 256, 24

// A transaction is what MULTI has queued.
type transaction struct {
	steps   []step
	size    int
	aborted bool // a command was refused, so steps is no longer kept
}

// retained returns the memory that the queued commands take. The transaction may be nil.
func (t *transaction) retained() int {
	if t == nil || t.steps == nil {
		return 0
	}
	return t.size
}

// queued stands in for a command that will run later.
var queued = runFunc(func(x *call) error {
	x.reply.Name("status").Status("QUEUED")
	return nil
})

// intercept queues a request, and returns the step that answers it now.
func (t *transaction) intercept(p *parser, words resp.Request) step {
	if spec, _, _ := lookup(words); spec != nil && spec.is(flagImmediate) {
		st := p.prepare(words)
		t.aborted = t.aborted || st.err != nil
		return st
	}
	t.size += stepOverhead
	for _, word := range words {
		t.size += len(word) + wordOverhead
	}
	st := step{words: words}
	if limit := p.service.settings.Current().MaxTransactionSize; t.size > limit {
		st.err = fmt.Errorf("the transaction is larger than the limit of %d bytes", limit)
	} else {
		p.arena = nil
		st = p.prepare(cloneWords(words))
	}
	if st.err == nil && !st.mode.nests() {
		st.err = fmt.Errorf("'%s' is not allowed in a transaction", strings.ToLower(st.spec.name))
	}
	if st.err != nil {
		t.steps, t.aborted = nil, true
		return st
	}
	if !t.aborted {
		t.steps = append(t.steps, st)
	}
	return step{words: words, command: queued}
}

func cloneWords(words [][]byte) [][]byte {
	size := 0
	for _, word := range words {
		size += len(word)
	}
	text, clones := make([]byte, 0, size), make([][]byte, len(words))
	for i, word := range words {
		text = append(text, word...)
		clones[i] = text[len(text)-len(word) : len(text) : len(text)]
	}
	return clones
}

func multi(x *call) error {
	if x.session.transaction != nil {
		return errors.New("MULTI calls can not be nested")
	}
	x.session.transaction = new(transaction)
	return nil
}

func discard(x *call) error {
	if x.session.transaction == nil {
		return errors.New("DISCARD without MULTI")
	}
	x.session.transaction = nil
	return nil
}

// An execution is an EXEC. It keeps the transaction, in case it is delayed and has to begin again.
type execution struct{ *transaction }

func (e *execution) run(x *call) error {
	if e.transaction == nil {
		e.transaction, x.session.transaction = x.session.transaction, nil
	}
	t := e.transaction
	switch {
	case t == nil:
		return errors.New("EXEC without MULTI")
	case t.aborted:
		return errAborted
	}
	for i := range t.steps {
		if err := x.service.admit(x.user, t.steps[i].spec); err != nil {
			return fmt.Errorf("EXECABORT Transaction discarded because of: %w", err)
		}
	}
	x.alone = false
	x.lock(strongest(t.steps))
	if x.db != nil {
		if err := x.foresee(t.steps); err != nil {
			return err
		}
	}
	return x.atomically(func() error {
		x.reply.Name("results").Array()
		for i := 0; i < len(t.steps) && x.abandon == nil; i++ {
			x.answer(&t.steps[i])
		}
		x.reply.End()
		return nil
	})
}
