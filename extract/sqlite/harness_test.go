package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"trailgate/dirdat/change"
	"trailgate/extract/source"
	"trailgate/internal/message"
	"trailgate/internal/message/messagetest"
	"trailgate/internal/testkit"
)

// glob selects tables by name.
type glob string

func (g glob) Matches(name change.TableName) bool {
	matched, _ := path.Match(string(g), name.Name)
	return matched
}

// An app is the program that owns a database.
type app struct {
	t     *testing.T
	db    *sql.DB
	path  string
	login source.Login
	log   messagetest.Log
}

func newApp(t *testing.T, schema string) *app {
	dir := t.TempDir()
	a := &app{t: t, path: filepath.Join(dir, "an app?.db"), login: source.Login{URL: "sqlite:an app?.db", Home: dir}}
	a.connect()
	a.exec("PRAGMA journal_mode=WAL; " + schema)
	return a
}

func (a *app) connect() {
	db := testkit.Must(sql.Open("sqlite", "file:"+strings.ReplaceAll(a.path, "?", "%3F")+"?_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)&_pragma=synchronous(OFF)"))
	db.SetMaxOpenConns(1)
	a.db = db
	a.t.Cleanup(func() { _ = db.Close() })
}

func (a *app) exec(statements string) {
	a.t.Helper()
	if _, err := a.db.ExecContext(a.t.Context(), statements); err != nil {
		a.t.Fatal(err)
	}
}

func (a *app) column(query string) []string {
	return testkit.Must(collect(a.t.Context(), a.db, only[string], query))
}

func (a *app) admin() source.Admin {
	admin := testkit.Must(Driver{}.Login(a.t.Context(), a.login))
	a.t.Cleanup(func() { _ = admin.Close() })
	return admin
}

// A follower calls a source as the extract does.
type follower struct {
	t *testing.T
	source.Source
	position source.Token
	memos    map[change.TableName][]byte
}

func (a *app) open(group string, from source.Token) (*follower, error) {
	src, err := Driver{}.Open(a.t.Context(), source.Config{
		Login: a.login, Owner: source.Owner{Home: "0123abcd", Group: group}, Tables: glob("*"), From: from,
		Begin: time.Now().Add(time.Millisecond), Log: &a.log,
	})
	if err != nil {
		return nil, err
	}
	a.t.Cleanup(func() { _ = src.Close() })
	return &follower{t: a.t, Source: src, position: src.Start(), memos: map[change.TableName][]byte{}}, nil
}

// follow starts capturing every table.
func (a *app) follow() *follower {
	f := testkit.Must(a.open("E1", nil))
	f.missed()
	return f
}

// missed reconciles, and returns the tables that need a load, each with the reason.
func (f *follower) missed() (tables []string) {
	for _, table := range testkit.Must(f.Reconcile(f.t.Context(), f.memos)) {
		if f.memos[table.Name] = table.Memo; table.Missed != "" {
			tables = append(tables, table.Name.Name+": "+table.Missed)
		}
	}
	return tables
}

// each passes on the records up to limit, or all that are committed.
func (f *follower) each(limit source.Token, take func(*change.Record)) error {
	for goal := testkit.Must(f.Head(f.t.Context())); !f.Covers(f.position, goal) && (limit == nil || !f.Covers(f.position, limit)); {
		for inside := true; inside; {
			event, err := f.Next(f.t.Context(), limit)
			if err != nil {
				return err
			}
			if inside = event.Token == nil; !inside {
				f.position = event.Token
			} else if event.Kind == source.Change {
				take(&event.Record)
			}
		}
	}
	return nil
}

func (f *follower) changes() (lines []string) {
	f.t.Helper()
	err := f.each(nil, func(r *change.Record) {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(r.Op, " ", r.Table.Name.Name, " ", spell(r.Before), " ", spell(r.After))), " "))
	})
	if err != nil {
		f.t.Fatal(err)
	}
	return lines
}

func spell(row change.Row) string { return spellWith(row, change.Value.String) }

func spellKinds(row change.Row) string {
	return spellWith(row, func(v change.Value) string { return fmt.Sprintf("%v:%q", v.Kind, v.AppendText(nil)) })
}

func spellWith(row change.Row, spellValue func(change.Value) string) string {
	var values []string
	for len(row) > 0 {
		v, rest, err := row.Cut()
		values, row = append(values, spellValue(testkit.Must(v, err))), rest
	}
	return strings.Join(values, ",")
}

func rowsOf(ctx context.Context, snapshot source.Snapshot, table string) (rows []string) {
	for _, unit := range testkit.Must(snapshot.Plan(ctx, tableName(table))).Units {
		testkit.Check(unit.Read(ctx, func(row change.Row) error {
			rows = append(rows, spellKinds(row))
			return nil
		}))
	}
	return rows
}

func (f *follower) load(table string) []string {
	snapshot := testkit.Must(f.Snapshot(f.t.Context(), time.Second))
	defer func() { testkit.Check(snapshot.Close()) }()
	return rowsOf(f.t.Context(), snapshot, table)
}

func wantFinal(t *testing.T, err error, code message.Code, text string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", text)
	}
	if got, transient := message.Classify(err); got != code || transient || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %s (transient: %v) %v; want %s with %q", got, transient, err, code, text)
	}
}
