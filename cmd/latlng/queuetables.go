package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"latlng/internal/cli/terminal"
	"latlng/internal/command"
)

// cellWidth bounds a receiver's reply in a listing. The view of one hook or job has all that was kept.
const cellWidth = 80

func showHookQueues(out io.Writer, all hookQueues) error {
	table := terminal.NewTable(out, "HOOK", "STATE", "PENDING", "RETRYING", "SENDING", "DEAD", "OLDEST", "ENDPOINT", "LAST ERROR")
	for _, h := range all.Hooks {
		table.Row(h.Hook, hookState(h), strconv.Itoa(h.Pending), strconv.Itoa(h.Retrying), strconv.Itoa(h.Leased),
			strconv.Itoa(h.DeadLetter), oldest(h), h.Endpoint, shorten(describeLastError(h.LastError), cellWidth))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return showOutages(out, all.Hooks)
}

// showOutages writes a line for each endpoint that is down or has been, however many hooks share it.
func showOutages(out io.Writer, hooks []command.HookQueue) error {
	var lines []string
	for _, h := range hooks {
		if h.Outage != nil {
			lines = append(lines, terminal.Text(h.Outage.Endpoint+" "+describeOutage(h.Outage)))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	_, err := fmt.Fprintln(out, "\n"+strings.Join(slices.Compact(lines), "\n"))
	return err
}

func describeOutage(o *command.Outage) string {
	if o.Down {
		return fmt.Sprintf("is down since %s: %s", o.Since.Format(time.RFC3339), o.Reason)
	}
	return fmt.Sprintf("recovered at %s, after %s down: %s", o.RecoveredAt.Format(time.RFC3339), o.RecoveredAt.Sub(o.Since).Round(time.Second), o.Reason)
}

func showHookQueue(out io.Writer, h command.HookQueue) error {
	table := terminal.NewTable(out)
	table.Row("Hook", h.Hook)
	table.Row("Endpoint", h.Endpoint)
	table.Row("State", hookState(h))
	if h.Paused {
		table.Row("Paused", strings.TrimSuffix(fromNow(h.PausedAt)+": "+h.PauseReason, ": "))
	}
	if h.Outage != nil {
		table.Row("Outage", "the endpoint "+describeOutage(h.Outage))
	}
	table.Row("Pending", fmt.Sprintf("%d, of which %d retrying", h.Pending, h.Retrying))
	table.Row("Sending", strconv.Itoa(h.Leased))
	table.Row("Dead letters", strconv.Itoa(h.DeadLetter))
	table.Row("Oldest", oldest(h))
	table.Row("Last success", fromNow(h.LastSuccess))
	table.Row("Last error", describeLastError(h.LastError))
	return table.Flush()
}

func hookState(h command.HookQueue) string {
	switch {
	case h.Paused:
		return "paused"
	case h.Deleted:
		return "deleted"
	case h.Outage != nil && h.Outage.Down, h.LastError != nil && h.LastError.Time.After(h.LastSuccess):
		return "failing"
	case h.DeadLetter > 0:
		return "dead-letters"
	}
	return "ok"
}

func oldest(h command.HookQueue) string {
	if h.Pending+h.Leased == 0 {
		return ""
	}
	return (time.Duration(h.OldestPendingAgeMS) * time.Millisecond).Round(time.Second).String()
}

func showJobs(out io.Writer, page command.JobPage) error {
	if len(page.Jobs) == 0 && page.Cursor == 0 {
		_, err := fmt.Fprintln(out, "No jobs. Either no event was raised, or it was delivered and is no longer listed.")
		return err
	}
	table := terminal.NewTable(out, "JOB", "HOOK", "KEY", "ID", "QUEUED", "STATUS", "FAILURES", "NEXT", "LAST ATTEMPT")
	for _, j := range page.Jobs {
		last := ""
		if n := len(j.Attempts); n > 0 {
			last = shorten(describeAttempt(j.Attempts[n-1]), cellWidth)
		}
		table.Row(j.JobID, j.Hook, j.Key, j.ID, fromNow(j.EnqueuedAt), j.Status, strconv.Itoa(j.Failures), nextStep(j), last)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if page.Cursor != 0 {
		fmt.Fprintf(out, "\nThere may be more: add --cursor %d\n", page.Cursor)
	}
	return showRemedies(out, page.Jobs...)
}

func showJob(out io.Writer, j command.Job) error {
	table := terminal.NewTable(out)
	table.Row("Job", j.JobID)
	table.Row("Event", j.EventID)
	table.Row("Hook", j.Hook)
	table.Row("Endpoint", j.Endpoint)
	table.Row("Object", strings.TrimSpace(j.Key+" "+j.ID))
	table.Row("Queued", j.EnqueuedAt.Format(time.RFC3339))
	table.Row("Status", j.Status)
	table.Row("Next", nextStep(j))
	table.Row("Payload", j.Payload)
	for _, a := range j.Attempts {
		table.Row("Attempt", fmt.Sprintf("%s  %d ms  %s", a.Time.Format(time.RFC3339), a.DurationMS, describeAttempt(a)))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return showRemedies(out, j)
}

// nextStep says what a job waits for.
func nextStep(j command.Job) string {
	switch {
	case j.Status == "success":
		return ""
	case j.Status == "exhausted":
		return "needs a redrive"
	case j.Leased:
		return "being sent"
	case j.Paused:
		return "hook is paused"
	case time.Until(j.NextRetryAt) > 0:
		return "retry " + fromNow(j.NextRetryAt)
	}
	return "waits its turn"
}

// showRemedies names the commands that would get these jobs moving.
func showRemedies(out io.Writer, jobs ...command.Job) error {
	var remedies []string
	for _, j := range jobs {
		hook := shellWord(j.Hook)
		switch j.Status {
		case "success":
			continue
		case "exhausted":
			remedies = append(remedies, "redrive "+hook)
		case "error":
			remedies = append(remedies, "redrive --status error "+hook)
		}
		if j.Paused {
			remedies = append(remedies, "resume "+hook)
		}
	}
	if len(remedies) == 0 {
		return nil
	}
	slices.Sort(remedies)
	const next = "\n  latlng queue "
	_, err := fmt.Fprintln(out, "\nOnce the receiver works, send them now with:"+next+strings.Join(slices.Compact(remedies), next))
	return err
}

// shellWord writes a name as a command's last argument, so that pasting it runs nothing else.
func shellWord(name string) string {
	word := terminal.Text(name)
	if strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/") != "" {
		word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	if strings.HasPrefix(name, "-") {
		return "-- " + word
	}
	return word
}

func describeAttempt(a *command.Attempt) string {
	outcome := a.Error
	if outcome == "" {
		outcome = "HTTP " + strconv.Itoa(a.StatusCode)
	}
	if reply := strings.TrimSpace(a.Reply); reply != "" {
		return outcome + ": " + reply
	}
	return outcome
}

func describeLastError(a *command.Attempt) string {
	if a == nil {
		return ""
	}
	return fromNow(a.Time) + ", " + describeAttempt(a)
}

func fromNow(t time.Time) string {
	switch age := time.Since(t).Round(time.Second); {
	case t.IsZero():
		return ""
	case t.After(time.Now()):
		return "in " + (-age).String()
	default:
		return age.String() + " ago"
	}
}

func showCount(verb string) func(io.Writer, struct{ Count int }) error {
	return func(out io.Writer, result struct{ Count int }) error {
		_, err := fmt.Fprintln(out, verb, counted(result.Count, "job"))
		return err
	}
}

func showChange(hook, changed, unchanged string) func(io.Writer, struct{ Changed bool }) error {
	return func(out io.Writer, result struct{ Changed bool }) error {
		state := unchanged
		if result.Changed {
			state = changed
		}
		_, err := fmt.Fprintln(out, terminal.Text(hook), state)
		return err
	}
}
