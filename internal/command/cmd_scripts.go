package command

import (
	"errors"
	"math"
	"slices"
	"time"

	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/internal/lang/query"
	"latlng/internal/lang/script"
	"latlng/resp"
)

func init() {
	for _, kind := range []struct {
		name, summary string
		mode          mode
		atomic        bool
	}{
		{"EVAL", "Run a Lua script, whose writes are one atomic batch", modeWrite, true},
		{"EVALRO", "Run a Lua script that only reads", modeRead, true},
		{"EVALNA", "Run a Lua script, letting other clients in between its commands", modeWrite, false},
	} {
		const inputs = " numkeys [key...] [arg...]"
		e := evaluation{readOnly: kind.mode == modeRead, atomic: kind.atomic}
		s := spec{
			name: kind.name, arity: -3, role: access.Read, mode: kind.mode, flags: flagScript, group: groupScripts,
			syntax: "script" + inputs, summary: kind.summary + ".", parse: e.parseSource,
		}
		register(s)
		s.name, s.syntax, s.summary, s.parse = s.name+"SHA", "sha1"+inputs, kind.summary+", by its SHA-1.", e.parseSHA
		register(s)
	}
	register(spec{
		name: "SCRIPT LOAD", arity: 3, role: access.Read, mode: modeFree, flags: flagNoScript, group: groupScripts,
		syntax: "script", summary: "Compile and cache a script, and return its SHA-1.", parse: parseScriptLoad,
	}, spec{
		name: "SCRIPT EXISTS", arity: -3, role: access.Read, mode: modeFree, flags: flagNoScript, group: groupScripts,
		syntax: "sha1...", summary: "Tell which scripts are cached.", parse: parseScriptExists,
	}, spec{
		name: "SCRIPT FLUSH", arity: -2, role: access.Admin, mode: modeFree, flags: flagNoScript | flagGlobal, group: groupScripts,
		syntax: "[ASYNC | SYNC]", summary: "Empty the script cache.", parse: parseScriptFlush,
	})
}

// An evaluation is EVAL or one of its variants.
type evaluation struct {
	readOnly, atomic bool

	program    *script.Program // nil if it is to be found by sha
	sha        string
	keys, argv [][]byte
}

func (e evaluation) parseSource(p *parser) command {
	source := p.Next()
	if len(source) == 0 {
		p.Fail(args.ErrCount)
	}
	e.parseInputs(p)
	e.program = loadScript(p, source)
	return e
}

func (e evaluation) parseSHA(p *parser) command {
	e.sha = string(p.Next())
	e.parseInputs(p)
	return e
}

func (e *evaluation) parseInputs(p *parser) {
	count := p.IntIn(0, math.MaxInt)
	words := p.Rest()
	if count > len(words) {
		p.Fail(args.ErrCount)
		return
	}
	e.keys, e.argv = words[:count], words[count:]
	if p.user.Allow(access.Write) != nil {
		p.step.mode = modeRead // who cannot write has no claim to the exclusive lock
	}
}

func loadScript(p *parser, source []byte) *script.Program {
	if p.Err() != nil {
		return nil
	}
	program, err := p.service.scripts.Load(string(source))
	p.Fail(err)
	return program
}

func (e evaluation) run(x *call) error {
	if e.program == nil {
		var cached bool
		if e.program, cached = x.service.scripts.Find(e.sha); !cached {
			return query.ErrNoScript
		}
	}
	if !e.atomic && x.alone {
		x.unlock() // each of its commands takes the lock for itself
		return e.evaluate(x)
	}
	evaluate := func() error { return e.evaluate(x) }
	if x.enterMoment() {
		if err := x.atomically(evaluate); !errors.Is(err, errNeedsLock) {
			return err
		}
		x.leaveMoment()
		x.lock(modeRead)
		x.reply.Restart()
	}
	if x.tx != nil {
		if err := e.foresee(x); err != nil {
			return err
		}
		// A script that began again would build its shapes anew, and could use nothing that was prepared for them.
		x.tx.Use(nil)
		defer x.tx.Use(&x.prepared)
	}
	return x.atomically(evaluate)
}

func (e evaluation) evaluate(x *call) error {
	settings, timeout := x.service.settings.Current(), x.deadline
	replies := resp.NewWriter(resp.Format{}, min(settings.MaxReplyBuffer, settings.ScriptMaxMemory))
	x.deadline = x.scriptDeadline() // so that it stops the script's searches too
	limits := script.Limits{Deadline: x.deadline, Memory: settings.ScriptMaxMemory}
	var refused refusals
	result, err := e.program.Run(e.keys, e.argv, limits, func(words [][]byte) ([]byte, error) {
		err := x.nested(words, e.readOnly, replies)
		refused.note(err)
		return replies.Bytes(), err
	})
	x.deadline = timeout
	thrown, isReply := errors.AsType[script.ErrorReply](err)
	switch {
	case isReply:
		return refused.errorOf(string(thrown))
	case errors.Is(err, script.ErrTime) && x.expired():
		return ErrTimeout
	case err != nil:
		return err
	case x.reply.Format().JSON:
		x.reply.Name("result").JSON(result.AppendJSON)
	case result.Kind == script.Error:
		return refused.errorOf(result.Text)
	default:
		writeScriptValue(x.reply, result, refused)
	}
	return nil
}

// refusals are the errors of a script's calls. A script may invent an error code, but one of these
// that it passes on is still the server's, whose first word may be a mere keyword.
type refusals map[string]bool

func (r *refusals) note(err error) {
	if err == nil {
		return
	}
	if *r == nil {
		*r = refusals{}
	}
	(*r)[err.Error()] = true
}

func (r *refusals) errorOf(text string) error {
	if (*r)[text] {
		return errors.New(text)
	}
	return script.ErrorReply(text)
}

// scriptDeadline returns when Lua that starts now must end.
func (x *call) scriptDeadline() time.Time {
	deadline := time.Now().Add(x.service.settings.Current().ScriptTimeout)
	if !x.deadline.IsZero() && x.deadline.Before(deadline) {
		return x.deadline
	}
	return deadline
}

// writeScriptValue describes a script's result for RESP.
func writeScriptValue(w *resp.Writer, v script.Value, refused refusals) {
	switch v.Kind {
	case script.Nil, script.False:
		w.Null()
	case script.True:
		w.Int(1)
	case script.Number:
		if math.Abs(v.Number) < math.MaxInt64 {
			w.Int(int64(math.Floor(v.Number)))
		} else {
			w.Float(v.Number)
		}
	case script.String:
		w.String(v.Text)
	case script.Status:
		w.Status(v.Text)
	case script.Error:
		w.Begin()
		if refused[v.Text] {
			w.Error(v.Text)
		} else {
			w.CustomError(v.Text)
		}
		w.End()
	case script.Array:
		w.Array()
		for _, item := range v.Items {
			writeScriptValue(w, item, refused)
		}
		w.End()
	case script.Map:
		w.Array()
		for pair := range slices.Chunk(v.Items, 2) {
			writeScriptValue(w, script.Value{Kind: script.Array, Items: pair}, refused)
		}
		w.End()
	}
}

func parseScriptLoad(p *parser) command {
	program := loadScript(p, p.Next())
	return runFunc(func(x *call) error {
		x.reply.Name("result").String(program.SHA)
		return nil
	})
}

func parseScriptExists(p *parser) command {
	shas := p.Rest()
	return runFunc(func(x *call) error {
		x.reply.Name("result").Array()
		for _, sha := range shas {
			if _, cached := x.service.scripts.Find(string(sha)); cached {
				x.reply.Int(1)
			} else {
				x.reply.Int(0)
			}
		}
		x.reply.End()
		return nil
	})
}

func parseScriptFlush(p *parser) command {
	if p.More() && !p.Keyword("ASYNC") && !p.Keyword("SYNC") {
		p.Reject()
	}
	return runFunc(func(x *call) error {
		x.service.scripts.Flush()
		return nil
	})
}
