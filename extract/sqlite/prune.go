package sqlite

import (
	"context"
	"time"

	"trailgate/extract/source"
	"trailgate/internal/message"
)

const (
	// pruneInterval keeps our writes, which compete with the application's, rare.
	pruneInterval = time.Second
	// pruneBatch is the most rows deleted under one hold of the write lock, and
	// batchPause what the application gets between two full batches.
	pruneBatch = 10_000
	batchPause = 25 * time.Millisecond
)

// register makes the change table keep all from an extract's position on, unless it
// has one there already.
func register(ctx context.Context, s session, owner source.Owner, at position) (added bool, _ error) {
	result, err := s.ExecContext(ctx, `INSERT OR IGNORE INTO trailgate_reader VALUES (?, ?, ?)`, owner.Home, owner.Group, at.id)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// A pruner deletes the changes that every extract has acknowledged.
type pruner struct {
	db    *database
	owner source.Owner

	acknowledged int64
	// behind says that there is something to store or to delete, at notBefore.
	behind    bool
	notBefore time.Time
}

func (p *pruner) acknowledge(id int64) {
	if id > p.acknowledged {
		p.acknowledged, p.behind = id, true
	}
}

func (p *pruner) due() bool { return p.behind && !time.Now().Before(p.notBefore) }

// prune deletes one batch. The slowest position's own row stays, to be checked at a start.
func (p *pruner) prune(ctx context.Context) error {
	var deleted int64
	err := p.db.write(ctx, func(s session) error {
		_, err := s.ExecContext(ctx, `UPDATE trailgate_reader SET position = max(position, ?) WHERE home = ? AND name = ?`,
			p.acknowledged, p.owner.Home, p.owner.Group)
		if err != nil {
			return err
		}
		result, err := s.ExecContext(ctx, `
			DELETE FROM trailgate_change
			WHERE id < (SELECT min(position) FROM trailgate_reader) AND id < (SELECT min(id) FROM trailgate_change) + ?`, pruneBatch)
		if err == nil {
			deleted, err = result.RowsAffected()
		}
		return err
	})
	p.behind, p.notBefore = err != nil || deleted == pruneBatch, time.Now().Add(pruneInterval)
	if deleted == pruneBatch {
		p.notBefore = time.Now().Add(batchPause)
	}
	if code, _ := message.Classify(err); code == message.SQLiteBusy {
		return nil // capture goes on, and the next prune makes up for it
	}
	return err
}
