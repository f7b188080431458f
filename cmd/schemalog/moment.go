package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// timeLayout shows a time to the millisecond, in a form that the time flags read back.
const timeLayout = "2006-01-02T15:04:05.000Z07:00"

const day = 24 * time.Hour

// A timeSpan is a time as a person gives it: all of that day, minute or second.
type timeSpan struct{ first, last time.Time }

var timeForms = []struct {
	layout string
	unit   time.Duration
}{
	{"2006-01-02T15:04:05Z07:00", time.Second},
	{"2006-01-02T15:04:05Z0700", time.Second},
	{"2006-01-02T15:04:05", time.Second},
	{"2006-01-02T15:04Z07:00", time.Minute},
	{"2006-01-02T15:04", time.Minute},
	{time.DateOnly, day},
}

// UnmarshalText reads a date or a time, in UTC unless it names a zone, or how long ago.
func (s *timeSpan) UnmarshalText(text []byte) error {
	typed := strings.TrimSpace(string(text))
	for _, form := range timeForms {
		if t, err := time.Parse(form.layout, strings.ToUpper(strings.Replace(typed, " ", "T", 1))); err == nil {
			if s.first, s.last = t, t; !strings.ContainsAny(typed, ".,") {
				s.last = t.Add(form.unit - time.Millisecond)
			}
			return nil
		}
	}
	ago, err := time.ParseDuration(strings.ToLower(typed))
	if count, inDays := strings.CutSuffix(strings.ToLower(typed), "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(count, 10, 16)
		ago = time.Duration(days) * day
	}
	if err != nil {
		return fmt.Errorf("%q is not a time: write 2026-03-01, 2026-03-01T14:30:00Z, or how long ago, as in 90m, 12h or 7d", typed)
	}
	s.first = time.Now().Add(-ago.Abs())
	s.last = s.first
	return nil
}
