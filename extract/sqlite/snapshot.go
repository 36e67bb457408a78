package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"time"

	"trailgate/dirdat/change"
	"trailgate/extract/source"
)

// A snapshot is one read transaction, which sees the change table and the other
// tables at the same moment. SQLite cannot share it, so one table is read at a time.
type snapshot struct {
	capture *capture
	at      position
	taken   time.Time

	mu sync.Mutex
	tx *sql.Tx
}

// Snapshot never waits for the application's transactions.
func (c *capture) Snapshot(ctx context.Context, _ time.Duration) (source.Snapshot, error) {
	tx, err := c.db.BeginTx(context.WithoutCancel(ctx), &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, c.db.explain(err)
	}
	at, err := newest(ctx, tx)
	if err != nil {
		_ = tx.Rollback()
		return nil, c.db.explain(err)
	}
	c.snapshots.Add(1)
	return &snapshot{capture: c, at: at, taken: time.Now().UTC().Truncate(time.Millisecond), tx: tx}, nil
}

func (s *snapshot) Position() source.Token { return s.at.token() }

func (s *snapshot) Transaction() change.Transaction { return transactionAt(s.at, s.taken) }

func (s *snapshot) Plan(ctx context.Context, name change.TableName) (*source.Plan, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	plan, err := s.plan(ctx, name)
	return plan, s.capture.db.explain(err)
}

func (s *snapshot) plan(ctx context.Context, name change.TableName) (*source.Plan, error) {
	names, err := listTables(ctx, s.tx, s.capture.config.Tables)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(names, name.Name) {
		return nil, fmt.Errorf("%w: it was dropped", source.ErrTableChanged)
	}
	t, err := inspect(ctx, s.tx, name.Name)
	if err != nil {
		return nil, err
	}
	if t.current == nil {
		return nil, fmt.Errorf("%w: %s", source.ErrTableChanged, t.flaw)
	}
	plan := &source.Plan{Table: t.current.definition, Units: []source.Unit{wholeTable{s, t.current.definition}}}
	return plan, s.tx.QueryRowContext(ctx, "SELECT count(*) FROM "+quote(name.Name)).Scan(&plan.Rows)
}

func (s *snapshot) Close() error {
	defer s.capture.snapshots.Add(-1)
	return s.tx.Rollback()
}

// A wholeTable is the one unit of its table.
type wholeTable struct {
	snapshot   *snapshot
	definition *change.Table
}

func (u wholeTable) Read(ctx context.Context, emit func(change.Row) error) error {
	u.snapshot.mu.Lock()
	defer u.snapshot.mu.Unlock()
	return u.snapshot.capture.db.explain(u.read(ctx, emit))
}

func (u wholeTable) read(ctx context.Context, emit func(change.Row) error) error {
	columns := u.definition.Columns
	// The plus hides the declared type, by which the driver would reformat text as a time.
	list := join(len(columns), ", ", func(i int) string { return "+" + quote(columns[i].Name) })
	rows, err := u.snapshot.tx.QueryContext(ctx, "SELECT "+list+" FROM "+quote(u.definition.Name.Name)) //nolint:gosec // every name is quoted
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	scanner := newRowScanner(len(columns))
	for row := change.Row(nil); rows.Next(); {
		if err = scanner.scan(rows); err == nil {
			row, err = scanner.appendRow(row[:0], columns)
		}
		if err == nil {
			err = emit(row)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}
