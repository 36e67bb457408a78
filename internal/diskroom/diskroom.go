// Package diskroom keeps the writer of a trail from filling its disk.
//
// With little room left, writing pauses until some is freed. That would be in vain
// when the open transaction's own blocks are what fills the disk, since nobody can
// read or purge them. Such a transaction is measured to its end and given up, with
// an error that says how much room it needs.
package diskroom

import (
	"errors"
	"path/filepath"

	"trailgate/dirdat"
	"trailgate/internal/message"
)

// A Waiter is told of a pause, and decides how it passes.
type Waiter interface {
	Paused(low *dirdat.LowDiskError)
	// Wait returns when it is time to look at the disk again. An error ends the pause.
	Wait() error
	Resumed(dir string)
}

// A Guard is a dirdat.BlockWriter for one run of a trail's writer. One goroutine calls it.
type Guard struct {
	Trail  dirdat.Trail
	Writer *dirdat.Writer
	Waiter Waiter
	// Needed outlives the run. It is the size of a transaction that was given up.
	Needed *int64

	// openBytes is the size of the blocks of the open transaction so far. While
	// measuring, they are counted and not written.
	openBytes int64
	measuring bool
}

// largeTransaction is the size from which waiting for room may be in vain.
const largeTransaction = dirdat.DiskReserve / 4

// AwaitNeeded pauses until the transaction that the last run gave up, if any, fits.
func (g *Guard) AwaitNeeded() error {
	if *g.Needed == 0 {
		return nil
	}
	if err := g.await(*g.Needed); err != nil {
		return err
	}
	*g.Needed = 0
	return nil
}

// WriteBlock implements dirdat.BlockWriter. No block may follow an error.
func (g *Guard) WriteBlock(b *dirdat.Block) error {
	if err := g.writeOrMeasure(b); err != nil {
		return err
	}
	g.openBytes += int64(len(b.Payload))
	if b.Commit && g.measuring {
		return g.giveUp()
	}
	if b.Commit {
		g.openBytes = 0
	}
	return nil
}

func (g *Guard) writeOrMeasure(b *dirdat.Block) error {
	for !g.measuring {
		err := g.Writer.WriteBlock(b)
		if _, low := errors.AsType[*dirdat.LowDiskError](err); !low {
			return err
		}
		if g.measuring = g.openBytes >= largeTransaction; !g.measuring {
			if err := g.await(int64(len(b.Payload))); err != nil {
				return err
			}
		}
	}
	return nil
}

// giveUp judges a transaction that has been measured to its end.
func (g *Guard) giveUp() error {
	room, err := g.Trail.FS.Free(filepath.Dir(g.Trail.Path))
	if err != nil {
		return err
	}
	seqnos, err := g.Trail.Seqnos()
	if err != nil {
		return err
	}
	for _, seqno := range seqnos {
		size, _ := g.Trail.FS.Size(g.Trail.FileName(seqno)) // one purged meanwhile counts for nothing
		room += size
	}
	needed := g.openBytes + dirdat.DiskReserve
	if needed > room {
		return message.Finalf(message.TransactionTooBig,
			"a transaction needs %d MB on the disk of %s, which would have %d MB even with the whole trail purged; make that much room, then START the group. Nothing is lost, but changes pile up at the source until then",
			needed>>20+1, g.Trail.Path, room>>20)
	}
	*g.Needed = g.openBytes
	return message.Transientf(message.DiskLow, "a transaction needs %d MB on the disk of %s, and is read again when that much is free", needed>>20+1, g.Trail.Path)
}

// await pauses until the disk has room for size bytes.
func (g *Guard) await(size int64) error {
	dir := filepath.Dir(g.Trail.Path)
	for paused := false; ; paused = true {
		free, err := g.Trail.FS.Free(dir)
		if err != nil {
			return err
		}
		if free >= size+dirdat.DiskReserve {
			if paused {
				g.Waiter.Resumed(dir)
			}
			return nil
		}
		if !paused {
			g.Waiter.Paused(&dirdat.LowDiskError{Dir: dir, Free: free})
			// Readers get no further than what is synced, and purging no further than they.
			if err := g.Writer.Sync(); err != nil {
				return err
			}
		}
		if err := g.Waiter.Wait(); err != nil {
			return err
		}
	}
}
