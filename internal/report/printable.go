package report

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable returns text as one line that cannot drive a terminal: control and
// direction characters are written as Go escapes. Tabs stay.
func Printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if r != '\t' && (unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
