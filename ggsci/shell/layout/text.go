// Package layout words the shell's reports as GoldenGate does, down to the columns and word counts that monitors read.
//
// Its functions only turn values into whole lines. Text that comes from a database is kept to one line and escaped.
package layout

import (
	"fmt"
	"strings"
	"time"
)

const (
	toMinute      = "2006-01-02 15:04"
	toMicrosecond = "2006-01-02 15:04:05.000000"
)

// column pads text to width. Longer text still gets its blank, since monitors split on blanks.
func column(text string, width int) string { return fmt.Sprintf("%-*s ", width-1, text) }

// clock writes HH:MM:SS. Hours grow past 99, never into days.
func clock(d time.Duration) string {
	seconds := int64(max(d, 0) / time.Second)
	return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}

// Hushed puts in lower case the words that monitors search for, so that free text is not taken for a row or an alarm.
func Hushed(text string) string {
	for _, word := range []string{"ERROR", "ABEND"} {
		text = strings.ReplaceAll(text, word, strings.ToLower(word))
	}
	return text
}
