package reply

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

// An escaper writes as \uXXXX the control and direction characters that encoding/json lets through. It relies on the
// encoder writing each value in one piece.
type escaper struct{ io.Writer }

func (e escaper) Write(text []byte) (int, error) {
	safe := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	if _, err := e.Writer.Write(safe); err != nil {
		return 0, err
	}
	return len(text), nil
}
