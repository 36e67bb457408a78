package sqlite

import (
	"context"
	"database/sql"
	"regexp"
	"strings"
)

// A unique is an index through which INSERT OR REPLACE can displace a row.
type unique struct {
	terms   []term
	primary bool
	// condition is the WHERE of a partial index.
	condition string
}

// A term is one part of an index's key: a column, or else an expression.
type term struct {
	column     int // negative for an expression
	expression string
	collation  string
}

func readUniques(ctx context.Context, s session, table string) ([]unique, error) {
	type index struct {
		name    string
		primary bool
		text    sql.NullString // null for the index of a constraint
	}
	indexes, err := collect(ctx, s, func(i *index) []any { return []any{&i.name, &i.primary, &i.text} }, `
		SELECT l.name, l.origin = 'pk', s.sql
		FROM pragma_index_list(?) AS l LEFT JOIN sqlite_schema AS s ON s.type = 'index' AND s.name = l.name
		WHERE l."unique" ORDER BY l.name`, table)
	if err != nil {
		return nil, err
	}
	uniques := make([]unique, len(indexes))
	for i, index := range indexes {
		terms, err := collect(ctx, s, func(t *term) []any { return []any{&t.column, &t.collation} },
			`SELECT cid, coll FROM pragma_index_xinfo(?) WHERE key ORDER BY seqno`, index.name)
		if err != nil {
			return nil, err
		}
		expressions, condition := splitIndex(index.text.String)
		for j, expression := range expressions {
			terms[j].expression = expression
		}
		uniques[i] = unique{terms: terms, primary: index.primary, condition: condition}
	}
	return uniques, nil
}

var (
	sqlToken  = regexp.MustCompile("(?s)'[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^\\]]*\\]|--[^\n]*|/\\*.*?(?:\\*/|$)|.")
	sortOrder = regexp.MustCompile(`(?i)\b(?:ASC|DESC)$`)
)

// splitIndex returns the terms and the condition of a CREATE INDEX that SQLite has
// accepted. Only its text has them.
func splitIndex(statement string) (terms []string, condition string) {
	var (
		piece  strings.Builder
		depth  int
		closed bool
	)
	take := func() string {
		defer piece.Reset()
		return strings.TrimSpace(piece.String())
	}
	for _, token := range sqlToken.FindAllString(statement, -1) {
		if token == ")" {
			depth--
		}
		switch {
		case strings.HasPrefix(token, "--"), strings.HasPrefix(token, "/*"):
			piece.WriteByte(' ')
		case closed:
			piece.WriteString(token)
		case token == "(" && depth == 0:
			take()
		case token == "," && depth == 1, token == ")" && depth == 0:
			terms, closed = append(terms, sortOrder.ReplaceAllString(take(), "")), token == ")"
		default:
			piece.WriteString(token)
		}
		if token == "(" {
			depth++
		}
	}
	if rest := take(); closed && len(rest) > len("WHERE") {
		condition = strings.TrimSpace(rest[len("WHERE"):])
	}
	return terms, condition
}
