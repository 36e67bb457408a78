package timepattern_test

import (
	"strings"
	"testing"
	"time"

	"trailgate/replicat/timepattern"
)

func TestPatternsFormatAsInJava(t *testing.T) {
	at := time.Date(2026, 3, 1, 23, 5, 9, 12_345_678, time.UTC)
	for _, c := range []struct {
		pattern string
		offset  int
		want    string
	}{
		{"yyyy-MM-dd HH:mm:ss.SSSSSS", 0, "2026-03-01 23:05:09.012345"},
		{"yy/M/d h:m:s.S a", 0, "26/3/1 11:5:9.0 PM"},
		{"EEE MMM, EEEE MMMM, DDD", 0, "Sun Mar, Sunday March, 060"},
		{"yyyy-MM-dd'T'hh aXXX", 3600, "2026-03-02T12 AM+01:00"},
		{"X XX Z", -(3*3600 + 1800), "-03 -0330 -0330"},
		{"XXX Z", 0, "Z +0000"},
		{"'Jan 2, o''clock' 1 年", 0, "Jan 2, o'clock 1 年"},
	} {
		p, err := timepattern.Compile(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(p.Append(nil, at, c.offset)); got != c.want {
			t.Errorf("%s gives %q, want %q", c.pattern, got, c.want)
		}
	}
}

func TestSlipsAreRefused(t *testing.T) {
	for pattern, fault := range map[string]string{
		"": "empty", "YYYY-MM": "write yyyy", "yyyy-MM-DD": "write dd", "yyyy-MM-ddTHH": "single quotes", "'T": "not closed", "SSSSSSSSSS": "too often",
	} {
		if _, err := timepattern.Compile(pattern); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%q: got %v, want %q", pattern, err, fault)
		}
	}
}

func TestShowsEverySecond(t *testing.T) {
	for pattern, want := range map[string]bool{
		"yyyyMMddHHmmss": true, "yyyy DDD hh:mm:ss a": true, "yyyy-MM-dd hh:mm:ss": false, "yy-MM-dd HH:mm:ss": false, "yyyy-MM-dd HH:mm": false,
	} {
		if p, err := timepattern.Compile(pattern); err != nil || p.ShowsEverySecond() != want {
			t.Errorf("%s: want %t: %v", pattern, want, err)
		}
	}
}
