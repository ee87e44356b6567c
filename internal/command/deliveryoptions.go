package command

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"latlng/internal/lang/args"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

const deliverySyntax = "[SECRET secret] [HEADER name value]... [TIMEOUT ms] [RETRIES (count | FOREVER)] " +
	"[SCHEDULE delays] [RATE rate] [ORDER (OBJECT | NONE)] [BODY (FULL | THIN)]"

// Hidden stands in listings for a secret, a header's value or a URL's password. It is what url.Redacted writes.
const Hidden = "xxxxx"

func parseURLs(p *parser) []string {
	urls := strings.Split(string(p.Next()), ",")
	for i := range urls {
		if urls[i] = strings.TrimSpace(urls[i]); !strings.Contains(urls[i], ":") {
			p.Fail(args.Invalid([]byte(urls[i])))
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

// ParseSchedule reads delays such as 5s and 1h30m.
func ParseSchedule(delays []string) (schedule []time.Duration, err error) {
	for _, text := range delays {
		delay, err := time.ParseDuration(strings.TrimSpace(text))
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

// RedactURL returns an endpoint as listings show it. A name with no password is hidden too, since
// it is usually a token.
func RedactURL(endpoint string) string {
	u, err := url.Parse(endpoint)
	switch {
	case err != nil:
		return Hidden
	case u.User == nil:
		return endpoint
	}
	if password, _ := u.User.Password(); password == "" {
		u.User = url.User(Hidden)
	}
	return u.Redacted()
}

func redactURLs(urls []string) []string {
	shown := make([]string, len(urls))
	for i, endpoint := range urls {
		shown[i] = RedactURL(strings.TrimSpace(endpoint))
	}
	return shown
}

// redactDelivery hides the secrets of a SETHOOK or a SETSUB from MONITOR. Any word may be spelled
// like a keyword, so it looks at every one: that can hide too much, but never too little.
func redactDelivery(words [][]byte) [][]byte {
	shown := slices.Clone(words)
	shown[2] = []byte(strings.Join(redactURLs(strings.Split(string(words[2]), ",")), ","))
	for i := 4; i < len(words); i++ {
		if args.Is(words[i-1], "SECRET") || args.Is(words[i-2], "HEADER") {
			shown[i] = redacted
		}
	}
	return shown
}
