package sqlite

import (
	"context"
	"errors"
	"path/filepath"

	"trailgate/dirdat/change"
	"trailgate/extract/source"
	"trailgate/internal/message"
)

// Export implements source.Exporter. It needs no triggers. Without a change table its CSN is 0.
func (Driver) Export(ctx context.Context, config source.Config) (source.Snapshot, []change.TableName, error) {
	db, err := openDatabase(ctx, config.Login)
	if err != nil {
		return nil, nil, err
	}
	s, err := openSnapshot(ctx, db, config, db.Close)
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	s.bare = true
	names, err := listTables(ctx, s.tx, config.Tables)
	if err != nil {
		return nil, nil, errors.Join(db.explain(err), s.Close())
	}
	return s, tableNames(names), nil
}

func tableNames(names []string) []change.TableName {
	tables := make([]change.TableName, len(names))
	for i, name := range names {
		tables[i] = tableName(name)
	}
	return tables
}

// Check implements source.Checker.
func (Driver) Check(ctx context.Context, config source.Config) (*source.Survey, error) {
	db, err := openDatabase(ctx, config.Login)
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	capturing := config.Owner != source.Owner{}
	if capturing {
		// Taking the write lock shows that this user may write.
		if err := errors.Join(db.warnUnlessWAL(ctx, config.Log), db.write(ctx, func(session) error { return nil })); err != nil {
			return nil, err
		}
	}
	survey := &source.Survey{Database: db.identify()}
	return survey, db.read(ctx, func(s session) error {
		tables, err := inspectAll(ctx, s, config.Tables)
		if err != nil {
			return err
		}
		for _, t := range tables {
			surveyed := source.SurveyedTable{Name: t.definition.Name, Definition: t.definition}
			if _, surveyed.Refusal = db.rowsOf(ctx, s, config, t.definition.Name); capturing && t.refusal != nil {
				surveyed.Refusal = t.refusal
			}
			survey.Tables = append(survey.Tables, surveyed)
		}
		return nil
	})
}

func (db *database) identify() source.Database {
	return source.Database{Name: filepath.Base(db.path), Version: "SQLite " + db.version}
}

// Database implements source.Located.
func (c *capture) Database() source.Database { return c.db.identify() }

// Database implements source.Located.
func (s *snapshot) Database() source.Database { return s.db.identify() }

func (db *database) warnUnlessWAL(ctx context.Context, log message.Logger) error {
	var mode string
	if err := db.QueryRowContext(ctx, "PRAGMA journal_mode").Scan(&mode); err != nil {
		return db.explain(err)
	}
	if mode != "wal" {
		log.Warnf(message.SQLiteNotWAL,
			"%s is not in WAL mode, so its writers wait while the extract reads, and for the whole of a load; run PRAGMA journal_mode=WAL on it once.", db.path)
	}
	return nil
}
