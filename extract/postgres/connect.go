package postgres

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"trailgate/dirdat/change"
	"trailgate/extract/source"
	"trailgate/internal/message"
)

const (
	oldestVersion   = 14_0000
	connectPatience = 20 * time.Second
	closePatience   = 2 * time.Second
)

// sessionSettings outrank whatever the server, the database, the role or the URL
// says. The join with pg_settings leaves out those that the server is too old for.
const sessionSettings = `
SELECT pg_catalog.set_config(name, wanted, false) FROM pg_catalog.pg_settings JOIN (VALUES
	-- Values are printed as package pgtext reads them.
	('DateStyle', 'ISO'), ('TimeZone', 'UTC'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'),
	('bytea_output', 'hex'), ('search_path', 'pg_catalog'), ('quote_all_identifiers', 'off'),
	('standard_conforming_strings', 'on'),
	-- Asked for UTF-8, a SQL_ASCII database fails for ever at the first value that is not.
	('client_encoding', CASE pg_catalog.current_setting('server_encoding') WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END),
	-- A policy that would hide rows from a load is an error.
	('row_security', 'off'),
	('statement_timeout', '0'), ('transaction_timeout', '0'), ('idle_session_timeout', '0'),
	('idle_in_transaction_session_timeout', '0'), ('lock_timeout', '0'),
	('default_transaction_isolation', 'read committed'), ('jit', 'off'),
	-- The standby that a commit would wait for may be our own stream.
	('synchronous_commit', 'local')
) AS ours (name, wanted) USING (name)`

// limitLockWait is for sessions that lock tables, since the application may queue
// behind our request. It outlasts the second that autovacuum takes to give way.
const limitLockWait = "SET lock_timeout = '2s'"

// A server is how to reach one database, and what stays true of it. It is immutable.
type server struct {
	config *pgx.ConnConfig
	// version is server_version_num.
	version        int
	role, database string
	// anyBytes says that the database's text has no known encoding.
	anyBytes bool
	// The database's lc_monetary decides what the digits of a money value mean.
	moneyLocale string
	moneyScale  int32
}

// A session is an ordinary connection, for one goroutine at a time.
type session struct {
	*server
	conn *pgx.Conn
}

func connect(ctx context.Context, login source.Login) (*session, error) {
	config, err := parseLogin(login)
	if err != nil {
		return nil, err
	}
	s := &server{config: config, role: config.User, database: cmp.Or(config.Database, config.User)}
	config.AfterConnect = s.configure
	db, err := s.open(ctx, config)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	err = db.conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int, current_user, current_database(),
		current_setting('server_encoding') = 'SQL_ASCII', current_setting('lc_monetary'), scale(1::money::numeric)`,
	).Scan(&s.version, &s.role, &s.database, &s.anyBytes, &s.moneyLocale, &s.moneyScale)
	if err == nil && s.version < oldestVersion {
		err = message.Finalf(message.PostgresServerUnfit, "%v is release %d; upgrade it to %d or later", s, s.version/1_0000, oldestVersion/1_0000)
	}
	if err != nil {
		db.close()
		return nil, s.explain(ctx, err)
	}
	return db, nil
}

func parseLogin(login source.Login) (*pgx.ConnConfig, error) {
	scheme, rest, _ := strings.Cut(login.URL, ":")
	config, err := pgx.ParseConfig(strings.ToLower(scheme) + ":" + rest)
	// A password with a bare / or @ spills into the names that messages show. The
	// library's own error stays out for the same reason.
	if err != nil || !strings.HasPrefix(rest, "//") || strings.Contains(config.Host+config.Database, "@") && !strings.Contains(rest, "%40") {
		return nil, message.Finalf(message.PostgresBadURL,
			"SOURCEDB is not a usable PostgreSQL URL; write postgres://user@host:port/database, percent-encode any of @ / ? # %% in a password, and check the options after ? and the files that they name")
	}
	config.User, config.Password = cmp.Or(login.User, config.User), cmp.Or(login.Password, config.Password)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "trailgate")
	delete(config.RuntimeParams, "replication")
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectPatience)
	// A server may be silent for minutes while it decodes, so only TCP can tell that it is gone.
	config.DialFunc = (&net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true}}).DialContext
	return config, nil
}

func (s *server) configure(ctx context.Context, conn *pgconn.PgConn) error {
	sql := sessionSettings
	if s.moneyLocale != "" {
		sql += "; SET lc_monetary = " + quoteText(s.moneyLocale)
	}
	return conn.Exec(ctx, sql).Close()
}

func (s *server) open(ctx context.Context, config *pgx.ConnConfig) (*session, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	db := &session{server: s, conn: conn}
	if err := db.exec(ctx, limitLockWait); err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

func (s *server) replicationConfig() *pgconn.Config {
	config := s.config.Config.Copy()
	config.RuntimeParams["replication"] = "database"
	return config
}

// String names the database in messages.
func (s *server) String() string {
	return fmt.Sprintf("PostgreSQL database %s at %s", s.database, net.JoinHostPort(s.config.Host, strconv.Itoa(int(s.config.Port))))
}

// publishesGenerated reports whether the stream has stored generated columns.
func (s *server) publishesGenerated() bool { return s.version >= 18_0000 }

// exec runs statements that have no parameters, and several as one transaction.
func (db *session) exec(ctx context.Context, statements ...string) error {
	return db.conn.PgConn().Exec(ctx, strings.Join(statements, ";\n")).Close()
}

func (db *session) close() { hangUp(db.conn.PgConn()) }

// hangUp closes a connection that has nothing left to commit.
func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_ = conn.Close(ctx)
}

// collect runs a query, and scans each row into the fields that fields points out.
func collect[T any](ctx context.Context, db *session, fields func(*T) []any, sql string, args ...any) ([]T, error) {
	rows, _ := db.conn.Query(ctx, sql, args...) // rows holds any error
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (value T, err error) {
		err = row.Scan(fields(&value)...)
		return value, err
	})
}

func quoteName(name string) string { return pgx.Identifier{name}.Sanitize() }

func quoteTable(name change.TableName) string {
	return pgx.Identifier{name.Schema, name.Name}.Sanitize()
}

// quoteText relies on standard_conforming_strings.
func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
