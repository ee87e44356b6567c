package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/spf13/cobra"
)

// A passedFlag is an option of a command whose value the server alone judges.
type passedFlag struct {
	name, usage string
	choices     []string
}

type passedFlags []passedFlag

func (all passedFlags) add(cmd *cobra.Command) {
	for _, f := range all {
		cmd.Flags().String(f.name, "", f.usage)
		completeFlag(cmd, f.name, f.choices...)
	}
}

// words spells the flags that were given as options.
func (all passedFlags) words(cmd *cobra.Command) (words redis.Args) {
	for _, f := range all {
		if flag := cmd.Flag(f.name); flag.Changed {
			words = words.Add(strings.ToUpper(f.name), flag.Value.String())
		}
	}
	return words
}

var deliveryFlags = passedFlags{
	{"hold", "wait out an endpoint that is down for this `duration`, such as 24h; 0 for no hold", nil},
	{"batch", "send up to this `number` of events in a request, as a JSON array", nil},
	{"retries", "retry this many `times`, or forever", nil},
	{"schedule", "retry after each of these `delays`, such as 5s,1m,1h", nil},
	{"rate", "make at most this `number` of attempts a second", nil},
	{"order", "deliver in order for each `object`, or in none", []string{"object", "none"}},
	{"body", "send the `full` object, or a thin event with only its id", []string{"full", "thin"}},
}

// deliveryOptions are the flags that creating and altering a hook share.
type deliveryOptions struct {
	secret  string
	headers []string
	timeout time.Duration
}

func (o *deliveryOptions) addFlags(cmd *cobra.Command, secretUsage string) {
	flags := cmd.Flags()
	flags.StringVar(&o.secret, "secret", "", secretUsage)
	flags.StringArrayVar(&o.headers, "header", nil, "send this `name:value` header; repeatable")
	flags.DurationVar(&o.timeout, "timeout", 0, "give up an attempt after this long")
	deliveryFlags.add(cmd)
}

func (o *deliveryOptions) words(cmd *cobra.Command) (redis.Args, error) {
	words, err := pairs("header", ":", o.headers)
	if o.secret != "" || cmd.Flags().Changed("secret") {
		words = words.Add("SECRET", o.secret)
	}
	if cmd.Flags().Changed("timeout") {
		words = words.Add("TIMEOUT", o.timeout.Milliseconds())
	}
	return words.Add(deliveryFlags.words(cmd)...), err
}

// pairs quotes no value in its error, since a header's may be a secret.
func pairs(flag, separator string, given []string) (words redis.Args, _ error) {
	for _, pair := range given {
		name, value, found := strings.Cut(pair, separator)
		if !found {
			return nil, fmt.Errorf("--%s takes name%svalue", flag, separator)
		}
		words = words.Add(strings.ToUpper(flag), name, strings.TrimSpace(value))
	}
	return words, nil
}
