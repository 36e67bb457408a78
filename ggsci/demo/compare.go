package demo

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"trailgate/internal/home"
	"trailgate/replicat/format/parquet/readback"
)

// A row is a table's columns as text, the key first.
type row []readback.Cell

// A lakeChange is one row of a Parquet file.
type lakeChange struct {
	pos, op string
	row     row
}

// compare says that a table's files add up to the table, or fails with a difference.
func compare(ctx context.Context, s *shop, table shopTable, h home.Home) (verdict string, _ error) {
	columns, want, err := s.rows(ctx, table)
	if err != nil {
		return "", err
	}
	files, err := readback.Folder(h.FS, h.Path("dirout/shop."+table.name))
	if err != nil {
		return "", err
	}
	changes, err := changesOf(files, columns)
	if err != nil {
		return "", err
	}
	got := currentState(changes)
	for key, row := range want {
		if !slices.Equal(got[key], row) {
			return "", fmt.Errorf("table %s, key %s: the database has %v, and the files give %v", table.name, key, row, got[key])
		}
	}
	if len(got) != len(want) {
		return "", fmt.Errorf("table %s: the database has %d rows, and the files give %d", table.name, len(want), len(got))
	}
	return fmt.Sprintf("shop.%-9s %6d changes give %6d rows, all equal to the database", table.name, len(changes), len(got)), nil
}

// changesOf returns the rows of files in the order of pos.
func changesOf(files []*readback.File, columns []string) ([]lakeChange, error) {
	var changes []lakeChange
	for _, f := range files {
		var places []int
		for _, name := range append([]string{"pos", "op_type"}, columns...) {
			if places = append(places, f.Column(name)); f.Column(name) < 0 {
				return nil, fmt.Errorf("%s has no column %s", f.Path, name)
			}
		}
		for _, cells := range f.Rows {
			c := lakeChange{pos: cells[places[0]].Text, op: cells[places[1]].Text}
			for _, place := range places[2:] {
				c.row = append(c.row, cells[place])
			}
			changes = append(changes, c)
		}
	}
	slices.SortFunc(changes, func(a, b lakeChange) int { return strings.Compare(a.pos, b.pos) })
	for i := 1; i < len(changes); i++ {
		if changes[i].pos == changes[i-1].pos {
			return nil, fmt.Errorf("the change at pos %s is in the files twice", changes[i].pos)
		}
	}
	return changes, nil
}

func currentState(changes []lakeChange) map[string]row {
	state := map[string]row{}
	for _, c := range changes {
		switch c.op {
		case "T":
			clear(state)
		case "D":
			delete(state, c.row[0].Text)
		default:
			state[c.row[0].Text] = c.row
		}
	}
	return state
}

// rows returns a table's rows by key.
func (s *shop) rows(ctx context.Context, table shopTable) (columns []string, byKey map[string]row, _ error) {
	rows, err := s.db.QueryContext(ctx, table.query)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = rows.Close() }()
	if columns, err = rows.Columns(); err != nil {
		return nil, nil, err
	}
	values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	byKey = map[string]row{}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, nil, err
		}
		for _, v := range values {
			byKey[values[0].String] = append(byKey[values[0].String], readback.Cell{Text: v.String, Null: !v.Valid})
		}
	}
	return columns, byKey, rows.Err()
}
