package sqlite

import (
	"database/sql"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"trailgate/dirdat/change"
)

var decimalType = regexp.MustCompile(`^(?:DECIMAL|NUMERIC)\s*\(\s*(\d{1,2})\s*(?:,\s*(\d{1,2})\s*)?\)$`)

// typeOf follows SQLite's own rules of affinity, in their order.
func typeOf(declared string) change.Type {
	upper := strings.ToUpper(declared)
	has := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(upper, part) {
				return true
			}
		}
		return false
	}
	t := change.Type{Kind: change.Dynamic, Native: declared}
	switch size := decimalType.FindStringSubmatch(upper); {
	case has("INT"):
		t.Kind, t.Size = change.Int, 64
	case has("CHAR", "CLOB", "TEXT"):
		t.Kind = change.Text
	case has("BLOB"):
		t.Kind = change.Bytes
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // as SQLite has it
		t.Kind = change.Float64
	case has("BOOL"):
		t.Kind = change.Bool
	case size != nil:
		digits, _ := strconv.Atoi(size[1])
		places, _ := strconv.Atoi(size[2]) // zero if left out
		t.Kind, t.Size, t.Scale = change.Decimal, int32(digits), int32(places)
	}
	return t
}

// A rowScanner reads the columns of a query that hold a row image.
type rowScanner struct {
	// values are as the driver gives them: nil, int64, float64, string or []byte.
	values  []any
	targets []any
	digits  []byte
}

// newRowScanner scans into leading, and then that many values.
func newRowScanner(values int, leading ...any) *rowScanner {
	s := &rowScanner{values: make([]any, values), targets: leading}
	for i := range s.values {
		s.targets = append(s.targets, &s.values[i])
	}
	return s
}

func (s *rowScanner) scan(rows *sql.Rows) error { return rows.Scan(s.targets...) }

// appendRow appends the values last scanned. Any column can hold any type, and a
// value takes its column's kind only where that changes nothing.
func (s *rowScanner) appendRow(row change.Row, columns []change.Column) (change.Row, error) {
	for i := range columns {
		var err error
		switch v := s.values[i].(type) {
		case nil:
			row = row.AppendNull()
		case int64:
			row, err = s.appendInteger(row, v, columns[i].Type.Kind)
		case float64:
			row, err = s.appendReal(row, v, columns[i].Type.Kind)
		case string:
			row = row.AppendText(v)
		case []byte:
			row = row.AppendData(change.Bytes, v)
		default:
			err = fmt.Errorf("the driver gave a value of type %T", v)
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", columns[i].Name, err)
		}
	}
	return row, nil
}

func (s *rowScanner) appendInteger(row change.Row, v int64, declared change.Kind) (change.Row, error) {
	switch {
	case declared == change.Bool && (v == 0 || v == 1):
		return row.AppendBool(v == 1), nil
	case declared == change.Decimal:
		s.digits = strconv.AppendInt(s.digits[:0], v, 10)
		return row.AppendDecimalText(s.digits)
	case declared == change.Float64:
		// SQLite keeps a whole REAL as an integer, and a trigger's copy of it can stay one.
		return row.AppendFloat64(float64(v)), nil
	default:
		return row.AppendInt(v), nil
	}
}

func (s *rowScanner) appendReal(row change.Row, v float64, declared change.Kind) (change.Row, error) {
	if declared != change.Decimal || math.IsInf(v, 0) {
		return row.AppendFloat64(v), nil
	}
	// The shortest digits that read back as the same float are those that were typed.
	s.digits = strconv.AppendFloat(s.digits[:0], v, 'f', -1, 64)
	return row.AppendDecimalText(s.digits)
}
