package sqlite

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"math"
	"time"

	"trailgate/extract/source"
	"trailgate/internal/message"
)

// A julianDay is a time as SQLite's julianday gives it, to the millisecond.
type julianDay float64

const (
	unixEpoch       julianDay = 2440587.5
	millisecondsDay julianDay = 86_400_000
)

func julianDayOf(t time.Time) julianDay { return unixEpoch + julianDay(t.UnixMilli())/millisecondsDay }

func (d julianDay) time() time.Time {
	return time.UnixMilli(int64(math.Round(float64((d - unixEpoch) * millisecondsDay)))).UTC()
}

// A position is a row of the change table. Its time tells it from another row that
// has taken its id since the file was restored.
type position struct {
	database int64
	id       int64
	at       julianDay
}

// A token is | version, 1 | database, 8 | id, 8 | at, 8 |.
const (
	tokenVersion = 1
	tokenSize    = 25
)

func (p position) token() source.Token {
	token := binary.BigEndian.AppendUint64([]byte{tokenVersion}, uint64(p.database))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(token, uint64(p.id)), math.Float64bits(float64(p.at)))
}

func validToken(token source.Token) bool { return len(token) == tokenSize && token[0] == tokenVersion }

// positionOf takes a valid token.
func positionOf(token source.Token) position {
	return position{
		database: int64(binary.BigEndian.Uint64(token[1:])),
		id:       int64(binary.BigEndian.Uint64(token[9:])),
		at:       julianDay(math.Float64frombits(binary.BigEndian.Uint64(token[17:]))),
	}
}

// findPosition returns the first row of the change table that the rest of a query gives.
func findPosition(ctx context.Context, s session, rest string, args ...any) (p position, err error) {
	err = s.QueryRowContext(ctx, `SELECT (SELECT database_id FROM trailgate_state), id, at FROM trailgate_change `+rest+` LIMIT 1`, args...).
		Scan(&p.database, &p.id, &p.at)
	return p, err
}

func newest(ctx context.Context, s session) (position, error) {
	p, err := findPosition(ctx, s, `ORDER BY id DESC`)
	if errors.Is(err, sql.ErrNoRows) {
		return p, gap("the change table has been emptied")
	}
	return p, err
}

const remedyStartOver = "run DELETE EXTRACT and DELETE TRANDATA, then add both again with INITIALLOAD"

func gap(cause string) error {
	return message.Finalf(message.SQLiteGap, "%s, so changes may have been lost or taken back; %s", cause, remedyStartOver)
}

// check makes sure that the change table goes on from p.
func (p position) check(ctx context.Context, s session) error {
	found, err := findPosition(ctx, s, `WHERE id = ?`, p.id)
	if errors.Is(err, sql.ErrNoRows) || err == nil && found != p {
		return gap("the change table no longer holds the extract's position: the file was restored or replaced, lost commits in a power cut, or the extract was unregistered")
	}
	return err
}
