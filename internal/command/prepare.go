package command

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/lang/args"
)

// Refusals that front ends tell apart.
var (
	ErrReadOnly    = errors.New("read only")
	ErrOutOfMemory = engine.ErrOutOfMemory
	ErrInternal    = errors.New("internal error")
)

// A command is a request that has been parsed and validated.
type command interface {
	// run does the work and describes the reply. An error replaces the reply.
	run(x *call) error
}

// A runFunc is a command that needs no type of its own.
type runFunc func(x *call) error

func (f runFunc) run(x *call) error { return f(x) }

// plain is the parse function of a command without arguments.
func plain(run runFunc) func(*parser) command {
	return func(*parser) command { return run }
}

// A step is a prepared request: a command, or the reason why there is none.
type step struct {
	spec    *spec // nil if the name is unknown
	mode    mode  // the spec's, unless its parse function chose another
	words   [][]byte
	command command
	timeout time.Duration // 0 for none
	err     error
}

// A parser gives a parse function its arguments. They stay valid until the
// command has run.
type parser struct {
	args.Scanner
	service  *Service
	user     *access.User
	deadline time.Time // of the script that sent the request; zero for a client's own
	step     step      // being prepared
	arena    *arena    // nil if the command may outlive the pipeline's run
}

// prepare checks and parses a request.
func (p *parser) prepare(words [][]byte) step {
	spec, arguments, err := lookup(words)
	if err != nil {
		return step{words: words, err: err}
	}
	return p.prepareAs(spec, words, arguments)
}

func (p *parser) prepareAs(spec *spec, words, arguments [][]byte) (st step) {
	p.step = step{spec: spec, mode: spec.mode, words: words}
	if p.step.err = p.check(spec, arguments); p.step.err != nil {
		return p.step
	}
	defer func() {
		if cause := recover(); cause != nil {
			st = step{spec: spec, words: words, err: p.service.panicked(spec, cause)}
		}
	}()
	p.Scanner = args.Scan(arguments)
	p.step.command = spec.parse(p)
	p.step.err = p.End()
	return p.step
}

// check refuses what it can before the cost of parsing. Commands check their
// collections again as they run, since not all of them come this way; checking
// here too lets a transaction fail whole.
func (p *parser) check(spec *spec, arguments [][]byte) error {
	if err := p.service.admit(p.user, spec); err != nil {
		return err
	}
	if !spec.accepts(len(arguments)) {
		return args.ErrCount
	}
	if spec.keys != allKeys {
		arguments = arguments[:spec.keys]
	}
	for _, key := range arguments {
		if err := p.user.AllowKey(spec.role, key); err != nil {
			return err
		}
	}
	return nil
}

// admit decides whether a user may run a command at all, as things stand.
func (s *Service) admit(user *access.User, spec *spec) error {
	allow := user.Allow
	if spec.is(flagGlobal) {
		allow = user.AllowAll
	}
	switch err := allow(spec.role); {
	case err != nil:
		return err
	case spec.mode == modeWrite && !spec.is(flagScript) && s.ReadOnly():
		return ErrReadOnly
	case spec.is(flagGrows) && s.overMemory.Load():
		return ErrOutOfMemory
	case s.member != nil:
		return s.admitInCluster(spec)
	}
	return nil
}

func (s *Service) panicked(spec *spec, cause any) error {
	s.logger.Error("command panicked", "command", spec.name, "cause", cause, "stack", string(debug.Stack()))
	return fmt.Errorf("%w in %s; the server's log has the details", ErrInternal, spec.name)
}
