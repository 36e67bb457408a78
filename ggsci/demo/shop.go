package demo

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	_ "modernc.org/sqlite" // the shop is an application like any other, with a driver of its own
)

const (
	firstCustomers = 1000
	firstOrders    = 10_000
	// tradingPause sets the pace at some hundreds of transactions a second.
	tradingPause = 2 * time.Millisecond
)

var shopSchema = fmt.Sprintf(`
	CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT, credit DECIMAL(12,2));
	CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL, total DECIMAL(12,2) NOT NULL, state TEXT NOT NULL, placed DATETIME);
	WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < %[1]d)
	INSERT INTO customer SELECT i, 'Customer ' || i, '["San José","東京","Oslo",null]' ->> (i %% 4), i * 25 / 100.0 FROM n;
	WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < %[2]d)
	INSERT INTO orders SELECT i, 1 + i %% %[1]d, (i * 37 %% 20000) / 100.0, 'placed', datetime('now', '-' || i || ' minutes') FROM n;`,
	firstCustomers, firstOrders)

// A shopTable is a table with the query that spells its rows as Parquet's reader does.
// The first column is the key.
type shopTable struct{ name, query string }

var shopTables = []shopTable{
	{"customer", `SELECT id, name, city, format('%.2f', credit) AS credit FROM customer`},
	{"orders", `SELECT id, customer_id, format('%.2f', total) AS total, state, '' || placed AS placed FROM orders`},
}

// A deal is one kind of transaction. Its statements get a customer, an order and an amount in cents.
type deal struct {
	sql    string
	weight int
	undone bool
}

var deals = []deal{
	{weight: 10, sql: `INSERT INTO orders VALUES (NULL, ?1, ?3 / 100.0, 'placed', datetime('now'));
		UPDATE customer SET credit = round(credit - ?3 / 100.0, 2) WHERE id = ?1`},
	{weight: 5, sql: `UPDATE orders SET state = 'shipped' WHERE id = ?2`},
	{weight: 2, sql: `DELETE FROM orders WHERE id = ?2`},
	{weight: 1, sql: `INSERT OR REPLACE INTO customer VALUES (?1, 'Customer ' || ?1, 'Zürich', ?3 / 100.0)`},
	{weight: 1, sql: `UPDATE orders SET id = -id WHERE id = ?2`},
	{weight: 1, sql: `UPDATE orders SET state = 'never committed' WHERE id = ?2`, undone: true},
}

// A shop is the application whose database is replicated.
type shop struct {
	db           *sql.DB
	transactions atomic.Int64

	stop    func()
	stopped chan struct{} // closed when trading has ended, with err set
	err     error
}

func openShop(ctx context.Context, path string) (*shop, error) {
	address := url.URL{Scheme: "file", Path: path, RawQuery: "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, shopSchema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &shop{db: db, stopped: make(chan struct{})}, nil
}

func (s *shop) startTrading() {
	closing := make(chan struct{})
	s.stop = sync.OnceFunc(func() { close(closing) })
	var draw []deal
	for _, d := range deals {
		for range d.weight {
			draw = append(draw, d)
		}
	}
	go func() {
		defer close(s.stopped)
		for s.err == nil {
			select {
			case <-closing:
				return
			case <-time.After(tradingPause):
				s.err = s.trade(draw[rand.N(len(draw))])
			}
		}
	}()
}

func (s *shop) trade(d deal) error {
	ctx := context.Background()
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, d.sql, 1+rand.N(firstCustomers), 1+rand.N(firstOrders), 100+rand.N(20_000)); err != nil || d.undone {
		return errors.Join(err, tx.Rollback())
	}
	s.transactions.Add(1)
	return tx.Commit()
}

// await returns when the shop has committed n more transactions.
func (s *shop) await(ctx context.Context, n int64) error {
	for goal := s.transactions.Load() + n; s.transactions.Load() < goal; {
		select {
		case <-ctx.Done():
			return errors.New("the demo was interrupted")
		case <-s.stopped:
			return fmt.Errorf("the shop has failed: %w", s.err)
		case <-time.After(tradingPause):
		}
	}
	return nil
}

func (s *shop) stopTrading() (transactions int64, _ error) {
	s.stop()
	<-s.stopped
	return s.transactions.Load(), s.err
}

func (s *shop) close() error {
	_, _ = s.stopTrading() // a failure has been reported where it mattered
	return s.db.Close()
}
