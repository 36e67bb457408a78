package pgtext

import (
	"bytes"
	"errors"

	"trailgate/dirdat/change"
)

// A ColumnError says which column of a line could not be read.
type ColumnError struct {
	// Column counts from 0.
	Column int
	Cause  error
}

func (e *ColumnError) Error() string { return e.Cause.Error() }
func (e *ColumnError) Unwrap() error { return e.Cause }

var errFieldCount = errors.New("the line does not have one field for each column")

// AppendLine appends the values of one line of COPY's text format, which ends
// with its newline. It keeps no argument. An error is a *ColumnError.
func (d *Decoder) AppendLine(row change.Row, formats []Format, line []byte) (change.Row, error) {
	line = bytes.TrimSuffix(line, []byte("\n"))
	escapes := bytes.IndexByte(line, '\\') >= 0
	for i := range formats {
		field, more := line, false
		if end := bytes.IndexByte(line, '\t'); end >= 0 {
			field, line, more = line[:end], line[end+1:], true
		}
		if more != (i+1 < len(formats)) {
			return nil, &ColumnError{Column: i, Cause: errFieldCount}
		}
		if escapes {
			if string(field) == `\N` {
				row = row.AppendNull()
				continue
			}
			field = d.unescape(field)
		}
		var err error
		if row, err = d.Append(row, &formats[i], field); err != nil {
			return nil, &ColumnError{Column: i, Cause: err}
		}
	}
	return row, nil
}

// escaped holds the control characters that COPY TO writes as a letter. It writes
// no octal or hexadecimal escapes.
var escaped = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}

// unescape returns field itself, or a copy that is valid until the next call.
func (d *Decoder) unescape(field []byte) []byte {
	at := bytes.IndexByte(field, '\\')
	if at < 0 {
		return field
	}
	d.field = Reuse(d.field)
	for ; at >= 0 && at+1 < len(field); at = bytes.IndexByte(field, '\\') {
		c := field[at+1]
		if escaped[c] != 0 {
			c = escaped[c]
		}
		d.field, field = append(append(d.field, field[:at]...), c), field[at+2:]
	}
	d.field = append(d.field, field...)
	return d.field
}
