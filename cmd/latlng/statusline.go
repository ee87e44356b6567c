package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"latlng/internal/cli/terminal"
)

// statusInterval spaces the lines of progress in a file or a pipe.
const statusInterval = 5 * time.Second

// A statusLine shows work that has no known end. On a terminal it keeps one line up to date below the notes.
type statusLine struct {
	mu      sync.Mutex
	out     io.Writer
	width   int // 0 unless out is a terminal
	shown   string
	shownAt time.Time
}

func newStatusLine(out io.Writer) *statusLine {
	s := &statusLine{out: out}
	if file, ok := out.(*os.File); ok {
		s.width, _, _ = term.GetSize(int(file.Fd()))
	}
	return s
}

// Progress replaces the line.
func (s *statusLine) Progress(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch text = terminal.Text(text); {
	case text == s.shown:
	case s.width > 1:
		s.erase()
		s.shown = shorten(text, s.width-1)
		fmt.Fprint(s.out, s.shown)
	case time.Since(s.shownAt) >= statusInterval:
		s.shown, s.shownAt = text, time.Now()
		fmt.Fprintln(s.out, text)
	}
}

// Note prints a line that stays.
func (s *statusLine) Note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	fmt.Fprintln(s.out, terminal.Text(text))
}

func (s *statusLine) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
}

func (s *statusLine) erase() {
	if s.width > 1 {
		fmt.Fprintf(s.out, "\r%*s\r", s.width-1, "")
		s.shown = ""
	}
}
