package target

import (
	"fmt"
	"strconv"
	"strings"

	"trailgate/dirdat/change"
	"trailgate/internal/message"
)

// A ValueError reports a value that the target cannot hold exactly. The value itself stays out: it may be private.
type ValueError struct {
	// Row is what DescribeRow returns.
	Row    string
	Column string
	Cause  error
	// Remedy names the setting that resolves it.
	Remedy string
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("%s, column %q: %v; %s", e.Row, e.Column, e.Cause, e.Remedy)
}

func (e *ValueError) Unwrap() error { return e.Cause }

// Final gives e its code, as an error about one row.
func (e *ValueError) Final() error {
	return &message.Error{Code: message.ValueUnfit, Cause: &message.RowError{Cause: e}}
}

// DescribeRow names a row in a message by its table, key and position. Values has one element for each column.
func DescribeRow(table *change.Table, values []change.Value, pos change.Pos) string {
	const longestValue = 80
	key := "no key"
	if len(table.Key) > 0 {
		parts := make([]string, len(table.Key))
		for i, column := range table.Key {
			text := values[column].String()
			if len(text) > longestValue {
				text = text[:longestValue] + "…"
			}
			if kind := values[column].Kind; kind > change.Float64 {
				text = strconv.Quote(text)
			}
			parts[i] = table.Columns[column].Name + "=" + text
		}
		key = "key (" + strings.Join(parts, ", ") + ")"
	}
	return fmt.Sprintf("table %v, %s, pos %v", table.Name, key, pos)
}
