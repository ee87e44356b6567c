package command

import (
	"context"

	"latlng/webhook"
)

// act runs an action on the queue. It is logged like any write, so READONLY forbids it.
func (x *call) act(action func(context.Context, *webhook.Outbox) error) error {
	if x.service.ReadOnly() {
		return ErrReadOnly
	}
	return action(context.Background(), x.service.engine.Outbox())
}

// A JobSelection is one job, or those that a filter picks.
type JobSelection struct {
	JobID string // if set, the filter is not used
	JobFilter
}

func parseJobSelection(p *parser) (s JobSelection) {
	if p.Len() == 2 && p.Keyword("JOB") {
		return JobSelection{JobID: nonEmpty(p)}
	}
	s.parseHook(p)
	eachOption(p, func() bool { return s.parseOption(p) })
	return s
}

// apply runs an action in the form that suits the selection, and replies with the number of jobs.
func (s *JobSelection) apply(x *call,
	one func(*webhook.Outbox, context.Context, webhook.Scope, string) error,
	many func(*webhook.Outbox, context.Context, webhook.Filter) (int, error),
) (count int, err error) {
	err = x.act(func(ctx context.Context, o *webhook.Outbox) (err error) {
		if s.JobID != "" {
			count = 1
			return one(o, ctx, x.scope(), s.JobID)
		}
		count, err = many(o, ctx, s.within(x))
		return err
	})
	x.reply.Name("count").Int(int64(count))
	return count, err
}

// Redrive gives failed jobs a new budget.
type Redrive struct {
	JobSelection

	Count int
}

func (*Redrive) row() string { return "REDRIVE" }

func (c *Redrive) run(x *call) (err error) {
	c.Count, err = c.apply(x, (*webhook.Outbox).RedriveJob, (*webhook.Outbox).Redrive)
	return err
}

// Purge removes jobs without delivering them.
type Purge struct {
	JobSelection

	Count int
}

func (*Purge) row() string { return "PURGE" }

func (c *Purge) run(x *call) (err error) {
	c.Count, err = c.apply(x, (*webhook.Outbox).PurgeJob, (*webhook.Outbox).Purge)
	return err
}

// PauseHook stops a hook's deliveries.
type PauseHook struct {
	Name, Reason string

	Changed bool
}

func (*PauseHook) row() string { return "PAUSEHOOK" }

func (c *PauseHook) run(x *call) error {
	return x.act(func(ctx context.Context, o *webhook.Outbox) (err error) {
		c.Changed, err = o.Pause(ctx, x.scope(), c.Name, c.Reason)
		x.reply.Name("changed").Bool(c.Changed)
		return err
	})
}

// ResumeHook undoes PauseHook.
type ResumeHook struct {
	Name   string
	Number uint64 // as in JobFilter

	Changed bool
}

func (*ResumeHook) row() string { return "RESUMEHOOK" }

func (c *ResumeHook) run(x *call) error {
	return x.act(func(ctx context.Context, o *webhook.Outbox) (err error) {
		c.Changed, err = o.Resume(ctx, x.scopeOf(c.Number), c.Name)
		x.reply.Name("changed").Bool(c.Changed)
		return err
	})
}

// TestHook sends a marked event now. That the endpoint refuses it is an outcome, not an error.
type TestHook struct {
	Name string

	Outcome TestOutcome
}

func (*TestHook) row() string { return "TESTHOOK" }

func (c *TestHook) run(x *call) error {
	result, err := x.service.engine.Outbox().Test(context.Background(), x.scope(), c.Name)
	if err != nil {
		return err
	}
	c.Outcome = TestOutcome{result.Attempt.Error == "", result.EventID, result.JobID, *describeAttempt(&result.Attempt)}
	return x.writeDocument("test", c.Outcome)
}
