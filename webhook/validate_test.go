package webhook

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"latlng/internal/storage/record"
)

func TestValidate(t *testing.T) {
	url := func(u string) record.Delivery { return record.Delivery{URLs: []string{u}} }
	header := func(name, value string) record.Delivery {
		return record.Delivery{Headers: []record.Pair{{Name: name, Value: value}}}
	}
	twice := header("authorization", "sesame")
	twice.URLs = []string{"http://user:sesame@a.test"}

	for option, deliveries := range map[string][]record.Delivery{
		"": {url("https://user:sesame@[::1]:8443/a?b=c"), header("Authorization", "Bearer x"), {Secret: NewSecret()}, {HasRetries: true, Retries: record.Forever}},
		"endpoint": {
			{URLs: []string{}}, url("grpc://user:sesame@a.test"), url("a.test/x"), url("http://"), url("http://a.test:70000"),
			url("http://user:sesame@a.test/\r\nX: y"), url("http://a.test/?a b"), url("http://user:sesame%zz@a.test"), url("http://bücher.test"),
		},
		"secret":   {{Secret: "sesame"}, {Secret: "whsec_sesame!"}, {Secret: "whsec_c2hvcnQ="}, {Secret: strings.TrimPrefix(NewSecret(), "whsec_")}},
		"header":   {header("", "x"), header("A B", "x"), header("A", "sesame\r\nB: c"), header("content-length", "1"), header("X-LatLng-Job-Id", "1"), header("WEBHOOK-ID", "1"), twice},
		"timeout":  {{Timeout: -1}, {Timeout: 2 * time.Hour}},
		"retries":  {{HasRetries: true, Retries: -2}},
		"schedule": {{Schedule: []time.Duration{0}}, {Schedule: []time.Duration{math.MaxInt64}}},
		"rate":     {{Rate: -1}, {Rate: math.NaN()}, {Rate: math.Inf(1)}, {Rate: 1e-300}},
	} {
		for _, d := range deliveries {
			if d.URLs == nil {
				d.URLs = []string{testURL}
			}
			got := &OptionError{}
			if err := Validate(&d); err != nil && !errors.As(err, &got) || got.Option != option || strings.Contains(got.Reason, "sesame") {
				t.Errorf("%+v: %v, want a fault in %q", d, err, option)
			}
		}
	}
}
