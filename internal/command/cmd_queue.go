package command

import (
	"cmp"
	"context"
	"math"
	"slices"

	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

// The sizes of a page of jobs or occupants.
const (
	DefaultPage = 100
	MaxPage     = 1000
)

const jobFilterSyntax = "[hook] [STATUS status] [KEY key] [ID id]"

func init() {
	register(spec{
		name: "QUEUE", arity: -1, role: access.Read, mode: modeUnlocked, group: groupQueue,
		syntax: "[hook]", summary: "Count the jobs of all hooks or of one, with the oldest age, the last error and any outage.",
		notes: "A job that waits for a retry is pending, and its age counts from its enqueue. Wherever a queue command takes a hook, a subscription will do.",
		parse: func(p *parser) command { return &Queue{Hook: optionalName(p, p.More())} },
	}, spec{
		name: "JOBS", arity: -1, role: access.Read, mode: modeUnlocked, group: groupQueue,
		syntax: jobFilterSyntax + " [CURSOR cursor] [LIMIT count]", summary: "List jobs with their attempts, oldest first.",
		notes: "A status is `pending`, `error` (a retry is due), `exhausted` (a dead letter) or `success`. The reply is a cursor, 0 after the last page, and the jobs.",
		parse: parseJobs,
	}, spec{
		name: "JOB", arity: 2, role: access.Read, mode: modeUnlocked, group: groupQueue,
		syntax: "job", summary: "Show a job with its attempts and its payload.",
		parse: func(p *parser) command { return &GetJob{ID: string(p.Next())} },
	}, spec{
		name: "REDRIVE", arity: -1, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "(JOB job | " + jobFilterSyntax + ")", summary: "Send dead letters again, with the same ids and a new budget of retries.",
		notes: "Alone, it sends every dead letter that the user may see. With `STATUS error` it sends waiting retries now. The reply is the number of jobs.",
		parse: func(p *parser) command { return &Redrive{JobSelection: parseJobSelection(p)} },
	}, spec{
		name: "PURGE", arity: -2, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "(JOB job | " + jobFilterSyntax + ")", summary: "Remove jobs without delivering them.",
		notes: "It needs at least one argument, so that a slip cannot empty the queue. With no status it removes pending jobs as well as dead letters. The reply is the number of jobs.",
		parse: func(p *parser) command { return &Purge{JobSelection: parseJobSelection(p)} },
	}, spec{
		name: "PAUSEHOOK", arity: -2, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "hook [reason]", summary: "Stop a hook's deliveries. Its jobs go on queueing.",
		parse: func(p *parser) command { return &PauseHook{Name: string(p.Next()), Reason: optionalName(p, p.More())} },
	}, spec{
		name: "RESUMEHOOK", arity: 2, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "hook", summary: "Resume the deliveries of a hook that was paused, by hand or by a 410.",
		parse: func(p *parser) command { return &ResumeHook{Name: string(p.Next())} },
	}, spec{
		name: "TESTHOOK", arity: 2, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "hook", summary: "Send a marked test event now, and reply with the outcome.",
		parse: func(p *parser) command { return &TestHook{Name: string(p.Next())} },
	})
}

// A JobFilter picks jobs. An empty member picks any.
type JobFilter struct {
	Hook    string
	Number  uint64 // of one hook, where deleted ones share its name
	Status  webhook.Status
	Key, ID string
}

// parseHook reads the hook if there is one. Options come in pairs, so a hook may be named like one.
func (f *JobFilter) parseHook(p *parser) { f.Hook = optionalName(p, p.Len()%2 == 1) }

func (f *JobFilter) parseOption(p *parser) bool {
	switch {
	case p.Keyword("STATUS"):
		word := p.Next()
		var known bool
		if f.Status, known = webhook.ParseStatus(string(word)); !known {
			p.Fail(args.InvalidBecause(word, "a status is pending, error, exhausted or success"))
		}
	case p.Keyword("KEY"):
		f.Key = nonEmpty(p)
	case p.Keyword("ID"):
		f.ID = nonEmpty(p)
	default:
		return false
	}
	return true
}

func (f *JobFilter) within(x *call) webhook.Filter {
	return webhook.Filter{Selector: webhook.Selector{Scope: x.scopeOf(f.Number), Hook: f.Hook}, Status: f.Status, Key: f.Key, ID: f.ID}
}

// scope tells the outbox which hooks are the user's.
func (x *call) scope() webhook.Scope {
	user := x.user
	if !user.Confined() {
		return nil
	}
	return func(h *record.Hook) bool { return owns(user, h) }
}

// scopeOf narrows the scope to the hook that has a number, unless that is 0.
func (x *call) scopeOf(number uint64) webhook.Scope {
	if number == 0 {
		return x.scope()
	}
	user := x.user
	return func(h *record.Hook) bool { return h.ID == number && owns(user, h) }
}

func (x *call) selectHook(name string) webhook.Selector {
	return webhook.Selector{Scope: x.scope(), Hook: name}
}

// Queue describes one hook's part of the queue, or every hook's.
type Queue struct {
	Hook string // empty for all

	Summary QueueSummary
	// Hooks is sorted by name. Deleted hooks are listed while they have jobs.
	Hooks []HookQueue
	// Deleted hooks can share a name with a live one. Named is the live hook, or else a deleted one,
	// with the counts of them all.
	Named HookQueue
}

func (*Queue) row() string { return "QUEUE" }

func (c *Queue) run(x *call) error {
	parts, err := x.service.engine.Outbox().Hooks(context.Background(), x.selectHook(c.Hook))
	if err != nil {
		return err
	}
	for _, part := range parts {
		c.Hooks = append(c.Hooks, describeHookQueue(part))
	}
	c.Summary = summarize(c.Hooks)
	if c.Hook == "" {
		return x.writeDocument("queue", c.Summary)
	}
	c.Named = c.Hooks[max(0, slices.IndexFunc(c.Hooks, func(h HookQueue) bool { return !h.Deleted }))]
	c.Named.QueueCounts, c.Named.LastError, c.Named.Outage = c.Summary.QueueCounts, c.Summary.LastError, c.Summary.Outage
	return x.writeDocument("queue", c.Named)
}

// Endpoints describes the queue by endpoint.
type Endpoints struct {
	Endpoints []EndpointQueue
}

func (*Endpoints) row() string { return "QUEUE" }

func (c *Endpoints) run(x *call) error {
	endpoints, err := x.service.engine.Outbox().Endpoints(context.Background(), x.selectHook(""))
	for _, e := range endpoints {
		c.Endpoints = append(c.Endpoints, describeEndpoint(e))
	}
	return err
}

// ListJobs reads a page of the ledger.
type ListJobs struct {
	JobFilter
	Cursor uint64
	Limit  int  // 0 for DefaultPage
	Newest bool // list only deliveries, with the newest first

	Page JobPage
}

// JobPage is the document of a page of jobs.
type JobPage struct {
	Cursor uint64 `json:"cursor"` // 0 after the last page
	Jobs   []Job  `json:"jobs"`
}

func parseJobs(p *parser) command {
	c := &ListJobs{}
	c.parseHook(p)
	eachOption(p, func() bool {
		switch {
		case p.Keyword("CURSOR"):
			c.Cursor = uint64(p.IntIn(0, math.MaxInt))
		case p.Keyword("LIMIT"):
			c.Limit = p.IntIn(1, MaxPage)
		default:
			return c.parseOption(p)
		}
		return true
	})
	return c
}

func (*ListJobs) row() string { return "JOBS" }

func (c *ListJobs) run(x *call) error {
	list := x.service.engine.Outbox().Jobs
	if c.Newest {
		list = x.service.engine.Outbox().Deliveries
	}
	page, err := list(context.Background(), c.within(x), c.Cursor, cmp.Or(c.Limit, DefaultPage))
	if err != nil {
		return err
	}
	c.Page.Cursor = page.Cursor
	for _, job := range page.Jobs {
		c.Page.Jobs = append(c.Page.Jobs, describeJob(job))
	}
	x.reply.Record()
	x.reply.Name("cursor").Int(int64(page.Cursor))
	err = x.writeDocument("jobs", c.Page.Jobs)
	x.reply.End()
	return err
}

// GetJob reads one job, with its payload.
type GetJob struct {
	ID string

	Job Job
}

func (*GetJob) row() string { return "JOB" }

func (c *GetJob) run(x *call) error {
	job, err := x.service.engine.Outbox().Job(context.Background(), x.scope(), c.ID)
	if err != nil {
		return err
	}
	c.Job = describeJob(job)
	return x.writeDocument("job", c.Job)
}
