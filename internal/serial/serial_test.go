package serial

import "testing"

func TestSpelling(t *testing.T) {
	id := ID{Start: 0xc0ffee, Number: 42}
	if got, want := id.Event(), "evt_0000000000c0ffee_42"; got != want {
		t.Errorf("Event() = %q, want %q", got, want)
	}
	if got, ok := ParseJob("job_0000000000c0ffee_42"); !ok || got != id {
		t.Errorf("ParseJob = %v, %v, want %v", got, ok, id)
	}
	for _, text := range []string{"", "job_", id.Event(), "job_c0ffee_42", "0000000000c0ffee_42", "job_0000000000c0ffee_42x"} {
		if _, ok := ParseJob(text); ok {
			t.Errorf("ParseJob(%q) succeeded", text)
		}
	}
}
