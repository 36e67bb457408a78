package extract

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/internal/message"
)

// An output is the extract's end of its trail. It decides when to sync, and what to
// do when the disk runs low.
type output struct {
	*dirdat.Encoder
	worker *worker
	trail  *dirdat.Writer
	// run ends when the extract is told to stop, which ends a wait for disk space.
	run context.Context

	// The position of the last commit, and what has been committed since the last sync began.
	committed                 []byte
	newRecords, newPosition   bool
	appended                  bool // to the open transaction
	syncStarted, checkpointed time.Time
	acknowledged              []byte

	// openBytes is the size of the blocks of the open transaction so far. While
	// measuring, they are counted and not written.
	openBytes int64
	measuring bool
	// broken says that a block was not written, so that no later one may be.
	broken bool
}

func newOutput(run context.Context, w *worker, trail *dirdat.Writer) *output {
	o := &output{worker: w, trail: trail, run: run}
	o.Encoder = dirdat.NewEncoder(o)
	return o
}

func (o *output) append(r *change.Record) error {
	o.appended = true
	return o.Append(r)
}

func (o *output) commit(position []byte, states []dirdat.TableState) {
	substance := o.appended || len(states) > 0
	if !substance && bytes.Equal(position, o.committed) {
		return
	}
	o.Commit(position, states...)
	o.committed = append(o.committed[:0], position...)
	o.newRecords, o.newPosition, o.appended = o.newRecords || substance, true, false
}

// syncIfDue groups syncs while the source is busy, and starts one at once when it is idle.
func (o *output) syncIfDue(idle bool) error {
	waited, pace := time.Since(o.syncStarted), o.worker.pace
	if due := o.newRecords && (idle || waited >= pace.sync) || o.newPosition && waited >= pace.idlePosition; !due {
		return nil
	}
	if err := o.flush(); err != nil {
		return err
	}
	o.trail.StartSync()
	return nil
}

func (o *output) syncNow() error {
	if err := o.flush(); err != nil {
		return err
	}
	return o.trail.Sync()
}

func (o *output) flush() error {
	o.newRecords, o.newPosition, o.syncStarted = false, false, time.Now()
	return o.Flush()
}

// WriteBlock implements dirdat.BlockWriter.
func (o *output) WriteBlock(b *dirdat.Block) error {
	err := o.writeOrMeasure(b)
	if o.openBytes += int64(len(b.Payload)); b.Commit && err == nil && o.measuring {
		err = o.giveUpTransaction()
	}
	if b.Commit {
		o.openBytes = 0
	}
	o.broken = o.broken || err != nil
	return err
}

// largeTransaction is the size from which waiting for space may be in vain: the
// transaction's own blocks fill the disk, and nobody can read or purge them.
const largeTransaction = dirdat.DiskReserve / 4

func (o *output) writeOrMeasure(b *dirdat.Block) error {
	for !o.measuring {
		err := o.trail.WriteBlock(b)
		if _, low := errors.AsType[*dirdat.LowDiskError](err); !low {
			return err
		}
		if o.measuring = o.openBytes >= largeTransaction; !o.measuring {
			if err := o.awaitSpace(int64(len(b.Payload))); err != nil {
				return err
			}
		}
	}
	return nil
}

// giveUpTransaction judges a transaction that has been measured to its end.
func (o *output) giveUpTransaction() error {
	trail := o.trailFiles()
	room, err := trail.FS.Free(filepath.Dir(trail.Path))
	if err != nil {
		return err
	}
	seqnos, err := trail.Seqnos()
	if err != nil {
		return err
	}
	for _, seqno := range seqnos {
		size, _ := trail.FS.Size(trail.FileName(seqno)) // one purged meanwhile counts for nothing
		room += size
	}
	needed := o.openBytes + dirdat.DiskReserve
	if needed > room {
		return message.Finalf(message.TransactionTooBig,
			"a transaction needs %d MB on the disk of %s, which would have %d MB even with the whole trail purged; make that much room, then START the extract. Nothing is lost, but the source keeps its log until then",
			needed>>20+1, trail.Path, room>>20)
	}
	o.worker.spaceNeeded = o.openBytes
	return message.Transientf(message.DiskLow, "a transaction needs %d MB on the disk of %s, and is read again when that much is free", needed>>20+1, trail.Path)
}

func (o *output) trailFiles() dirdat.Trail {
	p := o.worker.process
	return p.Home.Trail(p.Group().Output.Trail)
}

// awaitSpace pauses until the disk has room for size bytes.
func (o *output) awaitSpace(size int64) error {
	p, dir := o.worker.process, filepath.Dir(o.trailFiles().Path)
	for paused := false; ; paused = true {
		free, err := p.Home.FS.Free(dir)
		if err != nil {
			return err
		}
		if size == 0 || free >= size+dirdat.DiskReserve {
			if paused {
				p.Log.Infof(message.DiskFreed, "The disk of %s has room again, and capture goes on.", dir)
				p.SetPaused("")
			}
			return nil
		}
		if !paused {
			why := "Capture is paused, and the source's log is growing: " + (&dirdat.LowDiskError{Dir: dir, Free: free}).Error() +
				". Free some space, or start the trail's readers so that PURGEOLDEXTRACTS can."
			p.Log.Warnf(message.DiskLow, "%s", why)
			p.SetPaused(why)
			// Readers get no further than what is synced, and purging no further than they.
			if err := o.trail.Sync(); err != nil {
				return err
			}
		}
		err = p.Checkpoint(func(g *dirchk.Group) {
			if !g.RecordTime.IsZero() {
				g.Lag = time.Since(g.RecordTime)
			}
		})
		if err != nil {
			return err
		}
		select {
		case <-o.run.Done():
			return o.run.Err()
		case <-time.After(o.worker.pace.idlePosition):
		}
	}
}
