// Package args reads a command's arguments, and words its faults as Tile38 does.
package args

import (
	"errors"
	"math"
	"strconv"
	"time"
)

// ErrCount says that an argument is missing or left over. Over RESP it is worded with the command's name.
var ErrCount = errors.New("invalid number of arguments")

// maxQuoted bounds how much of an argument an error repeats.
const maxQuoted = 128

func quote(arg []byte) string {
	if len(arg) > maxQuoted {
		return "'" + string(arg[:maxQuoted]) + "...'"
	}
	return "'" + string(arg) + "'"
}

// Invalid returns the error for an argument that means nothing where it stands.
func Invalid(arg []byte) error { return errors.New("invalid argument " + quote(arg)) }

// InvalidBecause is Invalid with the reason after it.
func InvalidBecause(arg []byte, reason string) error {
	return errors.New("invalid argument " + quote(arg) + ": " + reason)
}

// Duplicate returns the error for an option that was given twice.
func Duplicate(arg []byte) error { return errors.New("duplicate argument " + quote(arg)) }

// Is reports whether arg is the keyword, which must be given in capitals. Case is ignored.
func Is(arg []byte, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i, c := range arg {
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		if c != keyword[i] {
			return false
		}
	}
	return true
}

// ParseFloat reads a finite number.
func ParseFloat(arg []byte) (float64, bool) {
	f, err := strconv.ParseFloat(string(arg), 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// A Scanner reads arguments in order. It keeps the first error and reads nothing after it, so a
// grammar can be written straight through and checked once, with End.
type Scanner struct {
	rest [][]byte
	err  error
}

// Scan returns a Scanner over words.
func Scan(words [][]byte) Scanner { return Scanner{rest: words} }

// Fail records err, unless it is nil or an error came before it.
func (s *Scanner) Fail(err error) {
	if err != nil && s.err == nil {
		s.rest, s.err = nil, err
	}
}

// Err returns the first error.
func (s *Scanner) Err() error { return s.err }

// End returns the first error, or ErrCount if arguments remain.
func (s *Scanner) End() error {
	if s.More() {
		s.Fail(ErrCount)
	}
	return s.err
}

// More reports whether an argument remains.
func (s *Scanner) More() bool { return len(s.rest) > 0 }

// Len returns how many arguments remain.
func (s *Scanner) Len() int { return len(s.rest) }

// Peek returns the argument that is n places ahead, or nil.
func (s *Scanner) Peek(n int) []byte {
	if n >= len(s.rest) {
		return nil
	}
	return s.rest[n]
}

// Next returns the next argument. Its absence is an error.
func (s *Scanner) Next() []byte {
	if !s.More() {
		s.Fail(ErrCount)
		return nil
	}
	arg := s.rest[0]
	s.rest = s.rest[1:]
	return arg
}

// Rest returns all the remaining arguments.
func (s *Scanner) Rest() [][]byte {
	rest := s.rest
	s.rest = nil
	return rest
}

// Keyword takes the next argument if it is the keyword.
func (s *Scanner) Keyword(keyword string) bool {
	if !s.More() || !Is(s.rest[0], keyword) {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// Reject fails on the next argument as invalid, or on its absence.
func (s *Scanner) Reject() { s.Fail(Invalid(s.Next())) }

// Float reads a finite number.
func (s *Scanner) Float() float64 { return s.FloatIn(-math.MaxFloat64, math.MaxFloat64) }

// FloatIn reads a number from low to high.
func (s *Scanner) FloatIn(low, high float64) float64 {
	arg := s.Next()
	f, ok := ParseFloat(arg)
	if !ok || f < low || f > high {
		s.Fail(Invalid(arg))
		return 0
	}
	return f
}

// IntIn reads a whole number from low to high.
func (s *Scanner) IntIn(low, high int) int {
	arg := s.Next()
	n, err := strconv.Atoi(string(arg))
	if err != nil || n < low || n > high {
		s.Fail(Invalid(arg))
		return 0
	}
	return n
}

// maxSeconds is about a century. It keeps any deadline within the range of Unix nanoseconds.
const maxSeconds = 100 * 365 * 24 * 3600

// Seconds reads a number of seconds, which may be fractional or negative. More than a century counts as one.
func (s *Scanner) Seconds() time.Duration {
	return time.Duration(max(-maxSeconds, min(s.Float(), maxSeconds)) * float64(time.Second))
}
