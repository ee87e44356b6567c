package command

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"time"

	"latlng/internal/access"
	"latlng/internal/budget"
	"latlng/internal/config"
	"latlng/internal/engine"
	"latlng/internal/lang/script"
	"latlng/internal/storage/cluster"
	"latlng/resp"
)

// ErrOutcomeUnknown says that the gate failed: the commands ran, and may or may
// not have been made durable.
var ErrOutcomeUnknown = errors.New("the outcome is unknown")

// Config describes a Service.
type Config struct {
	Engine   *engine.Engine
	Member   *cluster.Member // the engine's log; nil on a single node
	Channels *Channels       // the engine's publisher
	Settings *config.Store
	Logger   *slog.Logger
	Version  string
	// Budget and Throttle are shared with the HTTP port. Without them, nothing bounds the sum of the
	// connections' buffers, and wrong passwords are counted for this Service alone.
	Budget   *budget.Pool
	Throttle *access.Throttle
	// Observe, if set, is told how long a command ran, for the first and then
	// every sixteenth call of each. It may be called under the engine's lock.
	Observe func(command string, elapsed time.Duration)
}

const sampleEvery = 16

// A Service runs commands for both front ends. It is safe for concurrent use.
type Service struct {
	engine   *engine.Engine
	member   *cluster.Member
	channels *Channels
	settings *config.Store
	logger   *slog.Logger
	version  string
	id       string // of this run
	started  time.Time
	observe  func(string, time.Duration)
	server   *resp.Server
	throttle *access.Throttle

	overMemory atomic.Bool
	counters   []counters // by spec.index
	monitors   monitors
	scripts    script.Cache
}

type counters struct{ calls, errors atomic.Int64 }

// New returns a Service, with a RESP server that is not yet listening.
func New(c Config) *Service {
	s := &Service{
		engine: c.Engine, member: c.Member, channels: c.Channels, settings: c.Settings, logger: c.Logger,
		version: c.Version, observe: c.Observe, counters: make([]counters, len(rows)),
		id: strings.ToLower(rand.Text()), started: time.Now(), throttle: cmp.Or(c.Throttle, access.NewThrottle(c.Logger)),
	}
	c.Engine.LimitWrites(s.writeLimit)
	settings := c.Settings.Current()
	s.server = resp.NewServer(resp.Config{
		Open:   s.open,
		Gate:   c.Engine.Wait,
		Hub:    &c.Channels.hub,
		Logger: c.Logger,
		Budget: c.Budget,
		Limits: resp.Limits{
			Connections:     settings.MaxConnections,
			RequestBytes:    settings.MaxRequestSize,
			Arguments:       settings.MaxArguments,
			ReplyBytes:      settings.MaxReplyBuffer,
			SubscriberBytes: settings.MaxSubscriberBuffer,
			AuthTime:        settings.AuthTimeout,
		},
	})
	return s
}

// RESP returns the server whose connections the Service handles.
func (s *Service) RESP() *resp.Server { return s.server }

// ReadOnly reports whether READONLY is in force.
func (s *Service) ReadOnly() bool { return s.settings.Current().ReadOnly }

// SetOverMemory says whether memory is above maxmemory. While it is, commands
// that may add data are refused.
func (s *Service) SetOverMemory(over bool) { s.overMemory.Store(over) }

// writeLimit returns how many bytes one batch may produce under maxmemory. The log and the subscribers
// or the queue each take a copy, so it is a third of what is free. The heap is as the last collection
// found it, which may be long ago, so an eighth of maxmemory is always allowed.
func (s *Service) writeLimit() int {
	limit := int(s.settings.Current().MaxMemory)
	if limit == 0 {
		return math.MaxInt
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return max((limit-int(live[0].Value.Uint64()))/3, limit/8)
}

// A Count is how often a command was asked for, and how often it failed.
type Count struct {
	Command       string
	Calls, Errors int64
}

// Counts returns the counts of every command, sorted by name.
func (s *Service) Counts() []Count {
	counts := make([]Count, 0, len(rows))
	for _, row := range sortedRows() {
		c := &s.counters[row.index]
		counts = append(counts, Count{row.name, c.calls.Load(), c.errors.Load()})
	}
	return counts
}

// A Command is a command that its caller built rather than typed, and whose
// result it reads from the command's fields.
type Command interface {
	command
	// row returns the name of the row that says who may run it, and how.
	row() string
}

// Do runs commands as a user, under one lock and as one batch, and waits at the
// gate. It stops at the first error; what was written before that commits.
func (s *Service) Do(user *access.User, commands ...Command) error {
	steps := make([]step, len(commands))
	for i, c := range commands {
		spec := byName[c.row()]
		steps[i] = step{spec: spec, mode: spec.mode, command: c, err: s.admit(user, spec)}
		if len(commands) > 1 && !spec.mode.nests() {
			steps[i].err = fmt.Errorf("%s cannot share a batch", spec.name)
		}
	}
	x := call{service: s, user: user, reply: resp.NewWriter(resp.Format{}, 0), alone: len(steps) == 1}
	for i := range steps {
		if steps[i].err != nil {
			return x.execute(&steps[i])
		}
	}
	m := strongest(steps)
	all := runFunc(func(x *call) error {
		if err := x.foresee(steps); err != nil {
			return err
		}
		run := func() (err error) {
			for i := 0; i < len(steps) && err == nil; i++ {
				x.reply.Restart()
				err = x.execute(&steps[i])
			}
			return err
		}
		if len(steps) == 1 {
			return run()
		}
		return x.atomically(run)
	})
	x.lock(m)
	x.reply.Begin()
	err := x.outlast(all.run(&x), m, all)
	if failure := s.engine.Wait(x.finish()); failure != nil {
		return fmt.Errorf("%w: %w", ErrOutcomeUnknown, failure)
	}
	return err
}

// strongest returns the mode under which all of the steps can run.
func strongest(steps []step) mode {
	m := modeFree
	for i := range steps {
		m = max(m, steps[i].mode)
	}
	return m
}
