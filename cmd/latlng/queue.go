package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"latlng/internal/cli/adminclient"
	"latlng/internal/cli/terminal"
	"latlng/internal/command"
)

// queue holds the flags that its subcommands share.
type queue struct {
	server *adminPort
	asJSON bool
}

func newQueueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "queue",
		Short: "See why a webhook has not arrived, and send it again",
		Long:  "Inspect and repair the delivery of webhooks. Wherever a HOOK is named, a subscription will do.",
		Example: "  latlng queue jobs --id truck7     # why did it not arrive?\n" +
			"  latlng queue redrive yard         # send the dead letters again",
		Args: cobra.NoArgs, RunE: showHelp,
	}
	q := &queue{server: addAdminFlags(cmd)}
	cmd.PersistentFlags().BoolVar(&q.asJSON, "json", false, "print the server's answer as JSON")
	cmd.AddCommand(q.status(), q.jobs(), q.job(), q.redrive(), q.purge(), q.pause(), q.resume(), q.test())
	for _, sub := range cmd.Commands() {
		if sub.ValidArgsFunction == nil {
			sub.ValidArgsFunction = q.completeHook
		}
	}
	return cmd
}

// fetch calls a route under the queue's path.
func fetch[T any](cmd *cobra.Command, q *queue, r adminclient.Request) (document T, text []byte, err error) {
	if slices.Contains(r.Path, "") {
		return document, nil, errors.New("a name is empty")
	}
	r.Path = append([]string{"admin", "webhook-queue"}, r.Path...)
	body, err := q.server.open(cmd.Context(), r)
	if err != nil {
		return document, nil, err
	}
	defer body.Close()
	if text, err = io.ReadAll(body); err == nil {
		err = json.Unmarshal(text, &document)
	}
	return document, text, err
}

// present is fetch, followed by the document as JSON or as show writes it.
func present[T any](cmd *cobra.Command, q *queue, r adminclient.Request, show func(io.Writer, T) error) error {
	document, text, err := fetch[T](cmd, q, r)
	if err != nil {
		return err
	}
	if q.asJSON {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), terminal.Line(text))
		return err
	}
	return show(cmd.OutOrStdout(), document)
}

func get(path ...string) adminclient.Request {
	return adminclient.Request{Method: http.MethodGet, Path: path}
}

func post(path ...string) adminclient.Request {
	return adminclient.Request{Method: http.MethodPost, Path: path}
}

type hookQueues struct{ Hooks []command.HookQueue }

func (q *queue) completeHook(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		all, _, _ := fetch[hookQueues](cmd, q, get("hooks")) // with no server there is nothing to offer
		for _, h := range all.Hooks {
			names = append(names, terminal.Text(h.Hook))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (q *queue) status() *cobra.Command {
	return &cobra.Command{
		Use:     "status [HOOK]",
		Short:   "Count each hook's jobs, with its state and its last error",
		Example: "  latlng queue status\n  latlng queue status yard --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				return present(cmd, q, get("hooks", args[0]), showHookQueue)
			}
			return present(cmd, q, get("hooks"), showHookQueues)
		},
	}
}

var jobFilters = []string{"status", "key", "id"}

func addJobFilters(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("status", "", "only jobs with this `status`: pending, error, exhausted or success")
	flags.String("key", "", "only jobs about this `collection`")
	flags.String("id", "", "only jobs about the object with this `id`")
	completeFlag(cmd, "status", "pending", "error", "exhausted", "success")
}

// queryOf passes on the flags that were given. An empty one, as from an unset variable, would select every job.
func queryOf(cmd *cobra.Command, names ...string) (url.Values, error) {
	query := url.Values{}
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed {
			if flag.Value.String() == "" {
				return nil, fmt.Errorf("--%s is empty", name)
			}
			query.Set(name, flag.Value.String())
		}
	}
	return query, nil
}

func (q *queue) jobs() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "jobs [HOOK]",
		Short:   "List jobs, oldest first, with what holds each one up",
		Example: "  latlng queue jobs --id truck7\n  latlng queue jobs yard --status exhausted --limit 1000 --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			r := get("jobs")
			if r.Query, err = queryOf(cmd, append([]string{"cursor", "limit"}, jobFilters...)...); err != nil {
				return err
			}
			r.Query["hook"] = args
			return present(cmd, q, r, showJobs)
		},
	}
	addJobFilters(cmd)
	cmd.Flags().Uint64("cursor", 0, "go on from where the last page ended")
	cmd.Flags().Int("limit", command.DefaultPage, "list this many, up to "+strconv.Itoa(command.MaxPage))
	return cmd
}

func (q *queue) job() *cobra.Command {
	return &cobra.Command{
		Use:     "job JOB",
		Short:   "Show a job with its attempts and its payload",
		Example: "  latlng queue job \"$JOB\"\n  latlng queue job \"$JOB\" --json | jq -r .payload",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error { return present(cmd, q, get("jobs", args[0]), showJob) },
	}
}

// selectJobs gives an action its ways of choosing jobs, and returns what builds its request.
func selectJobs(cmd *cobra.Command, action string, onOne func(job string) adminclient.Request) func(hook []string) (adminclient.Request, error) {
	addJobFilters(cmd)
	job := cmd.Flags().String("job", "", "only the job with this `id`")
	return func(hook []string) (adminclient.Request, error) {
		r := post(action)
		if len(hook) == 1 {
			r = post("hooks", hook[0], action)
		}
		var err error
		r.Query, err = queryOf(cmd, jobFilters...)
		switch filtered, single := len(hook)+len(r.Query) > 0, cmd.Flag("job").Changed; {
		case filtered == single:
			return r, cmp.Or(err, errors.New("choose the jobs either by --job, or by HOOK, --status, --key and --id"))
		case single:
			return onOne(*job), err
		}
		return r, err
	}
}

func (q *queue) redrive() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redrive [HOOK]",
		Short: "Send dead letters again, with the same ids and new retries",
		Example: "  latlng queue redrive yard\n" +
			"  latlng queue redrive --status exhausted     # of every hook\n" +
			"  latlng queue redrive yard --status error    # do not wait for the next retry",
		Args: cobra.MaximumNArgs(1),
	}
	request := selectJobs(cmd, "redrive", func(job string) adminclient.Request { return post("jobs", job, "redrive") })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := request(args)
		if err != nil {
			return err
		}
		return present(cmd, q, r, showCount("Redrove"))
	}
	return cmd
}

func (q *queue) purge() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "purge [HOOK]",
		Short:   "Remove jobs without delivering them",
		Long:    "Remove jobs without delivering them. With no --status, pending jobs go as well as dead letters.",
		Example: "  latlng queue purge yard --status exhausted\n  latlng queue purge --job \"$JOB\" --yes",
		Args:    cobra.MaximumNArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	request := selectJobs(cmd, "purge", func(job string) adminclient.Request {
		return adminclient.Request{Method: http.MethodDelete, Path: []string{"jobs", job}}
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := request(args)
		if err != nil {
			return err
		}
		if !*yes && !confirm(cmd.InOrStdin(), cmd.ErrOrStderr(), "These jobs will never be delivered. Purge them?") {
			return errors.New("nothing was purged; answer y, or pass --yes")
		}
		return present(cmd, q, r, showCount("Purged"))
	}
	return cmd
}

func (q *queue) pause() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pause HOOK",
		Short:   "Stop a hook's deliveries, while its jobs go on queueing",
		Example: "  latlng queue pause yard --reason 'moving the receiver'",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			r := post("hooks", args[0], "pause")
			if r.Query, err = queryOf(cmd, "reason"); err != nil {
				return err
			}
			return present(cmd, q, r, showChange(args[0], "is now paused", "was paused already"))
		},
	}
	cmd.Flags().String("reason", "", "a `note` for whoever looks at the queue next")
	return cmd
}

func (q *queue) resume() *cobra.Command {
	return &cobra.Command{
		Use:     "resume HOOK",
		Short:   "Resume a hook that was paused, by hand or by a 410",
		Example: "  latlng queue resume yard",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return present(cmd, q, post("hooks", args[0], "resume"), showChange(args[0], "is resumed", "was not paused"))
		},
	}
}

func (q *queue) test() *cobra.Command {
	return &cobra.Command{
		Use:     "test HOOK",
		Short:   "Send a marked test event now; fail unless it is accepted",
		Example: "  latlng queue test yard && latlng queue redrive yard",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			outcome, text, err := fetch[command.TestOutcome](cmd, q, post("hooks", args[0], "test"))
			switch {
			case err != nil:
				return err
			case q.asJSON:
				fmt.Fprintln(cmd.OutOrStdout(), terminal.Line(text))
			case outcome.Delivered:
				fmt.Fprintf(cmd.OutOrStdout(), "Delivered in %d ms: %s\n", outcome.DurationMS, terminal.Text(describeAttempt(&outcome.Attempt)))
			}
			if !outcome.Delivered {
				return printable(fmt.Errorf("the test event was not delivered: %s", describeAttempt(&outcome.Attempt)))
			}
			return nil
		},
	}
}
