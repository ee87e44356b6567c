package command

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"latlng/internal/destination/router"
	"latlng/internal/lang/args"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

const deliverySyntax = "[SECRET secret] [HEADER name value]... [TIMEOUT ms] [RETRIES (count | FOREVER)] " +
	"[SCHEDULE delays] [RATE rate] [ORDER (OBJECT | NONE)] [BODY (FULL | THIN)] [HOLD duration] [BATCH count]"

func parseURLs(p *parser) []string {
	urls := router.Split(string(p.Next()))
	for _, url := range urls {
		if !strings.Contains(url, ":") {
			p.Fail(args.Invalid([]byte(url)))
		}
	}
	return urls
}

// parseDeliveryOption reads one delivery option, if one comes next. webhook.Validate has the limits.
func parseDeliveryOption(p *parser, d *record.Delivery) bool {
	var err error
	switch {
	case p.Keyword("SECRET"):
		if d.Secret = string(p.Next()); d.Secret == "" {
			err = &webhook.OptionError{Option: "secret", Reason: "it is empty"}
		}
	case p.Keyword("HEADER"):
		d.Headers = append(d.Headers, record.Pair{Name: string(p.Next()), Value: string(p.Next())})
	case p.Keyword("TIMEOUT"):
		d.Timeout, err = ParseTimeout(optionNumber(p, "timeout", strconv.Atoi))
	case p.Keyword("RETRIES"):
		if d.HasRetries, d.Retries = true, record.Forever; !p.Keyword("FOREVER") {
			d.Retries = optionNumber(p, "retries", strconv.Atoi)
		}
	case p.Keyword("SCHEDULE"):
		d.Schedule, err = ParseSchedule(strings.Split(string(p.Next()), ","))
	case p.Keyword("RATE"):
		d.Rate, err = ParseRate(optionNumber(p, "rate", func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }))
	case p.Keyword("ORDER"):
		d.Order, err = ParseOrder(string(p.Next()))
	case p.Keyword("BODY"):
		d.Body, err = ParseBody(string(p.Next()))
	case p.Keyword("HOLD"):
		d.HasHold = true
		d.Hold, err = ParseHold(string(p.Next()))
	case p.Keyword("BATCH"):
		d.Batch, err = ParseBatch(optionNumber(p, "batch", strconv.Atoi))
	default:
		return false
	}
	p.Fail(err)
	return true
}

// optionNumber reads an option's number, which is never negative. Its error names the option.
func optionNumber[T int | float64](p *parser, option string, parse func(string) (T, error)) T {
	word := p.Next()
	n, err := parse(string(word))
	if err != nil || n < 0 {
		p.Fail(&webhook.OptionError{Option: option, Reason: fmt.Sprintf("'%.32s' is not a number that it can take", word)})
	}
	return n
}

// ParseTimeout converts a timeout. It refuses 0, which a record would take for the default.
func ParseTimeout(ms int) (time.Duration, error) {
	if ms <= 0 {
		return 0, &webhook.OptionError{Option: "timeout", Reason: "it must be above 0"}
	}
	return time.Duration(min(ms, math.MaxInt32)) * time.Millisecond, nil
}

// ParseRate refuses a rate of 0, which a record would take for no limit.
func ParseRate(rate float64) (float64, error) {
	if rate <= 0 {
		return 0, &webhook.OptionError{Option: "rate", Reason: "it must be above 0"}
	}
	return rate, nil
}

// ParseBatch refuses a batch of 0, which a record would take for none.
func ParseBatch(size int) (int, error) {
	if size <= 0 {
		return 0, &webhook.OptionError{Option: "batch", Reason: "it must be above 0"}
	}
	return size, nil
}

// ParseHold reads the argument of HOLD.
func ParseHold(text string) (time.Duration, error) {
	hold, err := parseDuration(text)
	if err != nil {
		return 0, &webhook.OptionError{Option: "hold", Reason: "it is a number and a unit, such as 30m, 24h or 7d; or 0"}
	}
	return hold, nil
}

// parseDuration reads Go's durations, and whole days such as 7d.
func parseDuration(text string) (time.Duration, error) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 16) // more bits could overflow a Duration
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

// ParseSchedule reads delays such as 5s and 1h30m.
func ParseSchedule(delays []string) (schedule []time.Duration, err error) {
	for _, text := range delays {
		delay, err := parseDuration(strings.TrimSpace(text))
		if err != nil {
			return nil, &webhook.OptionError{Option: "schedule", Reason: "each delay is a number and a unit, such as 500ms, 5s, 1m or 2h"}
		}
		schedule = append(schedule, delay)
	}
	return schedule, nil
}

// ParseOrder reads the argument of ORDER.
func ParseOrder(word string) (record.Order, error) {
	return either("order", word, record.OrderObject, record.OrderNone)
}

// ParseBody reads the argument of BODY.
func ParseBody(word string) (record.Body, error) {
	return either("body", word, record.BodyFull, record.BodyThin)
}

func either[T fmt.Stringer](option, word string, a, b T) (none T, err error) {
	for _, choice := range []T{a, b} {
		if strings.EqualFold(word, choice.String()) {
			return choice, nil
		}
	}
	return none, &webhook.OptionError{Option: option, Reason: fmt.Sprintf("it must be %v or %v", a, b)}
}

// validateDelivery checks the options, and sorts the headers so that equal definitions compare equal.
func validateDelivery(d *record.Delivery) error {
	if err := webhook.Validate(d); err != nil {
		return err
	}
	byName := func(a, b record.Pair) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) }
	slices.SortFunc(d.Headers, byName)
	for i := 1; i < len(d.Headers); i++ {
		if byName(d.Headers[i-1], d.Headers[i]) == 0 {
			return &webhook.OptionError{Option: "header", Reason: "'" + d.Headers[i].Name + "' is given twice"}
		}
	}
	return nil
}
