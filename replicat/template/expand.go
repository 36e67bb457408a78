package template

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"trailgate/dirdat/change"
)

// NoValue is the folder of a NULL, an absent column and the empty string, by Hive's convention.
const NoValue = "__HIVE_DEFAULT_PARTITION__"

// Facts is what keywords stand for. A template reads only those of its Use.
type Facts struct {
	Group string
	Table change.TableName
	Now   time.Time

	// FileID and FirstPos describe a file.
	FileID   string
	FirstPos change.Pos

	// Op, CommitTime and Values describe a row, whose table the template is bound to.
	Op         change.Op
	CommitTime time.Time
	Values     []change.Value
}

// Bind returns the template for the rows of one definition. A column's name matches as it is, or else in any case.
func (t *Template) Bind(table *change.Table) (*Template, error) {
	parts, err := bind(t.parts, table)
	return &Template{parts: parts}, err
}

func bind(parts []part, table *change.Table) (_ []part, err error) {
	parts = slices.Clone(parts)
	for i := range parts {
		p := &parts[i]
		if p.inner, err = bind(p.inner, table); err != nil {
			return nil, err
		}
		if p.keyword != columnValue {
			continue
		}
		if p.column = slices.IndexFunc(table.Columns, func(c change.Column) bool { return c.Name == p.text }); p.column < 0 {
			p.column = slices.IndexFunc(table.Columns, func(c change.Column) bool { return strings.EqualFold(c.Name, p.text) })
		}
		if p.column < 0 {
			return nil, fmt.Errorf("table %v has no column %q", table.Name, p.text)
		}
	}
	return parts, nil
}

// Append appends the path that the template gives. Pass it through Clean before it is used as one.
func (t *Template) Append(dst []byte, facts *Facts) []byte {
	return appendParts(dst, t.parts, facts, nil)
}

var opTypes = [change.OpCount]string{change.Insert: "INSERT", change.Update: "UPDATE", change.Delete: "DELETE", change.Truncate: "TRUNCATE"}

// appendParts changes each character by recase, unless that is nil.
func appendParts(dst []byte, parts []part, facts *Facts, recase func(rune) rune) []byte {
	for i := range parts {
		p, start := &parts[i], len(dst)
		if p.keyword == lowerCase || p.keyword == upperCase {
			dst = appendParts(dst, p.inner, facts, outermost(recase, p.keyword))
			continue
		}
		dst = p.appendPlain(dst, facts)
		if recase != nil {
			dst = rewrite(dst, start, func(dst, text []byte) []byte { return appendRecased(dst, text, recase) })
		}
		switch {
		case p.keyword == columnValue && len(dst) == start:
			dst = append(dst, NoValue...)
		case p.keyword != literal && p.pattern == nil:
			dst = escape(dst, start)
		}
	}
	return dst
}

func outermost(recase func(rune) rune, inner keyword) func(rune) rune {
	switch {
	case recase != nil:
		return recase
	case inner == lowerCase:
		return unicode.ToLower
	default:
		return unicode.ToUpper
	}
}

func (p *part) appendPlain(dst []byte, facts *Facts) []byte {
	switch p.keyword {
	case fullTableName:
		if facts.Table.Catalog != "" {
			dst = append(append(dst, facts.Table.Catalog...), '.')
		}
		if facts.Table.Catalog != "" || facts.Table.Schema != "" {
			dst = append(append(dst, facts.Table.Schema...), '.')
		}
		return append(dst, facts.Table.Name...)
	case catalogName:
		return append(dst, facts.Table.Catalog...)
	case schemaName:
		return append(dst, facts.Table.Schema...)
	case tableName:
		return append(dst, facts.Table.Name...)
	case groupName:
		return append(dst, facts.Group...)
	case currentTimestamp:
		return p.pattern.Append(dst, facts.Now, 0)
	case opTimestamp:
		return p.pattern.Append(dst, facts.CommitTime, 0)
	case fileID:
		return append(dst, facts.FileID...)
	case position:
		return facts.FirstPos.AppendDigits(dst)
	case opType:
		return append(dst, opTypes[facts.Op]...)
	case columnValue:
		if v := facts.Values[p.column]; v.Kind > change.Null {
			return v.AppendText(dst)
		}
		return append(dst, p.fallback...)
	default:
		return append(dst, p.text...)
	}
}

// rewrite replaces dst[start:] with what appendNew makes of it, without other memory.
func rewrite(dst []byte, start int, appendNew func(dst, text []byte) []byte) []byte {
	end := len(dst)
	return slices.Delete(appendNew(dst, dst[start:end]), start, end)
}

func appendRecased(dst, text []byte, recase func(rune) rune) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			dst = append(dst, text[:size]...)
		} else {
			dst = utf8.AppendRune(dst, recase(r))
		}
		text = text[size:]
	}
	return dst
}

var needsEscape = func() (table [utf8.RuneSelf]bool) {
	for c := range table {
		table[c] = c < ' ' || strings.ContainsRune("\x7f\"#%'*/:=?\\{[]^", rune(c))
	}
	return table
}()

// escape escapes dst[start:]. Beyond Hive's characters, it takes bytes that are not UTF-8, and dots that could make
// up a whole name.
func escape(dst []byte, start int) []byte {
	isDots := func(text []byte) bool { return len(bytes.Trim(text, ".")) == 0 }
	onlyDots := isDots(dst[start:]) && isDots(dst[bytes.LastIndexByte(dst[:start], '/')+1:start])
	return rewrite(dst, start, func(dst, text []byte) []byte {
		const hex = "0123456789ABCDEF"
		for len(text) > 0 {
			r, size := utf8.DecodeRune(text)
			if c := text[0]; onlyDots || size == 1 && (r == utf8.RuneError || needsEscape[c]) {
				dst = append(dst, '%', hex[c>>4], hex[c&0x0f])
			} else {
				dst = append(dst, text[:size]...)
			}
			text = text[size:]
		}
		return dst
	})
}
