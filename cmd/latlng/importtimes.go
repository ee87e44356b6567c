package main

import (
	"fmt"
	"time"

	"github.com/gomodule/redigo/redis"
)

// timedRows counts what became of the rows that have a time.
type timedRows struct {
	retention time.Duration // of the collection's history, or 0
	oldest    time.Time     // that the history keeps

	late    int // older than their objects, and within any retention
	expired int // older than the retention
}

// askRetention takes the collection to have no history if the server will not say.
func (t *timedRows) askRetention(conn redis.Conn, key string) {
	history, _ := redis.Int64Map(conn.Do("HISTORY", key))
	if t.retention = time.Duration(history["retention_s"]) * time.Second; t.retention > 0 {
		t.oldest = time.Now().Add(-t.retention)
	}
}

func (t *timedRows) count(at time.Time, late bool) {
	switch {
	case !at.IsZero() && at.Before(t.oldest):
		t.expired++
	case late:
		t.late++
	}
}

func (t *timedRows) notes(key string) (notes []string) {
	late := "note: " + counted(t.late, "row") + " came late, after a later time for the same id: "
	if t.late > 0 && t.retention > 0 {
		notes = append(notes, late+"such a row is a fix in the track, but moves nothing and raises no event")
	} else if t.late > 0 {
		notes = append(notes, late+fmt.Sprintf("such a row changes nothing, since %q keeps no history; HISTORY turns that on, and makes each row a fix", key))
	}
	if t.expired > 0 {
		notes = append(notes, fmt.Sprintf("note: the history of %q keeps no fix for %s from before %s: lengthen it with HISTORY, and import again",
			key, counted(t.expired, "row"), t.oldest.UTC().Format(time.RFC3339)))
	}
	return notes
}
