package admin

import (
	"cmp"
	"math"
	"net/http"

	"latlng/internal/command"
	"latlng/webhook"
)

// answer runs a command, and replies with the document that it leaves at result.
func answer[T any](x *exchange, c command.Command, result *T) error {
	if err := x.do(c); err != nil {
		return err
	}
	return x.reply(http.StatusOK, result)
}

// answerAs is answer for a result that needs a name, to be a JSON object.
func answerAs[T any](x *exchange, c command.Command, name string, result *T) error {
	return answer(x, c, &map[string]*T{name: result})
}

func getQueue(x *exchange) error {
	c := &command.Queue{}
	return answer(x, c, &c.Summary)
}

func listHookQueues(x *exchange) error {
	c := &command.Queue{}
	if err := x.do(c); err != nil {
		return err
	}
	type numbered struct {
		command.HookQueue
		Number uint64 `json:"number"`
	}
	rows := make([]numbered, len(c.Hooks))
	for i, h := range c.Hooks {
		rows[i] = numbered{h, h.Number}
	}
	return x.reply(http.StatusOK, map[string][]numbered{"hooks": rows})
}

func getHookQueue(x *exchange) error {
	c := &command.Queue{Hook: x.r.PathValue("name")}
	return answer(x, c, &c.Named)
}

func listEndpoints(x *exchange) error {
	c := &command.Endpoints{}
	return answerAs(x, c, "endpoints", &c.Endpoints)
}

// jobSelection reads the jobs that a request names, by its path and its query.
func (x *exchange) jobSelection() (command.JobSelection, error) {
	// A filter that was sent in the body by mistake must not be taken for no filter.
	if x.r.ContentLength != 0 {
		if err := x.decode(&struct{}{}); err != nil {
			return command.JobSelection{}, err
		}
	}
	number, err := x.intParameter("number", 1, math.MaxInt)
	if err != nil {
		return command.JobSelection{}, err
	}
	filter := command.JobFilter{
		Hook: cmp.Or(x.r.PathValue("name"), x.query.Get("hook")), Number: uint64(number), Key: x.query.Get("key"), ID: x.query.Get("id"),
	}
	if x.query.Has("status") {
		var known bool
		if filter.Status, known = webhook.ParseStatus(x.query.Get("status")); !known {
			return command.JobSelection{}, badMemberf("status", "must be one of pending, error, exhausted, success")
		}
	}
	return command.JobSelection{JobID: x.r.PathValue("job"), JobFilter: filter}, nil
}

func listJobs(x *exchange) error {
	selection, selectionErr := x.jobSelection()
	cursor, cursorErr := x.intParameter("cursor", 0, math.MaxInt)
	limit, limitErr := x.intParameter("limit", 1, command.MaxPage)
	if err := cmp.Or(selectionErr, cursorErr, limitErr); err != nil {
		return err
	}
	c := &command.ListJobs{JobFilter: selection.JobFilter, Cursor: uint64(cursor), Limit: limit, Newest: x.query.Has("order")}
	if c.Newest && (x.query.Get("order") != "newest" || c.Status != webhook.StatusSuccess) {
		return badMemberf("order", "can only be newest, with status=success")
	}
	return answer(x, c, &c.Page)
}

func getJob(x *exchange) error {
	c := &command.GetJob{ID: x.r.PathValue("job")}
	return answer(x, c, &c.Job)
}

func redrive(x *exchange) error {
	selection, err := x.jobSelection()
	if err != nil {
		return err
	}
	c := &command.Redrive{JobSelection: selection}
	return answerAs(x, c, "count", &c.Count)
}

func purge(x *exchange) error {
	selection, err := x.jobSelection()
	if err != nil {
		return err
	}
	if selection == (command.JobSelection{}) {
		return badMemberf("", "say which jobs to purge, by status, key or id")
	}
	c := &command.Purge{JobSelection: selection}
	return answerAs(x, c, "count", &c.Count)
}

func pauseHook(x *exchange) error {
	c := &command.PauseHook{Name: x.r.PathValue("name"), Reason: x.query.Get("reason")}
	return answerAs(x, c, "changed", &c.Changed)
}

func resumeHook(x *exchange) error {
	number, err := x.intParameter("number", 1, math.MaxInt)
	if err != nil {
		return err
	}
	c := &command.ResumeHook{Name: x.r.PathValue("name"), Number: uint64(number)}
	return answerAs(x, c, "changed", &c.Changed)
}

func testHook(x *exchange) error {
	c := &command.TestHook{Name: x.r.PathValue("name")}
	return answer(x, c, &c.Outcome)
}
