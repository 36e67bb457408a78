package files

import (
	"slices"
	"sync"

	"trailgate/internal/vfs"
)

// A ledger is the checkpoint as it is on disk, which both goroutines change. A failed save is final: nobody knows
// what the disk holds then, and the next recovery finds out.
type ledger struct {
	fs  vfs.FS
	dir stateDir

	// saving is held for a whole change, and mu only while the fields below are used, so that a reader never waits
	// for the disk.
	saving sync.Mutex
	mu     sync.Mutex
	saved  checkpoint
	// sealedBytes is what saved.Sealed takes on disk.
	sealedBytes int64
	err         error
}

// change saves what edit makes of the checkpoint. Edit may write to the elements of Sealed, but not of Open.
func (l *ledger) change(edit func(*checkpoint)) error {
	l.saving.Lock()
	defer l.saving.Unlock()
	if l.err != nil {
		return l.err
	}
	next := l.saved
	next.Sealed = slices.Clone(next.Sealed)
	edit(&next)
	if l.err = checkpointFormat.Save(l.fs, l.dir.checkpoint(), &next); l.err != nil {
		return l.err
	}
	var sealedBytes int64
	for i := range next.Sealed {
		sealedBytes += next.Sealed[i].Length + next.Sealed[i].Output.Size
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.saved, l.sealedBytes = next, sealedBytes
	return nil
}

// current returns the checkpoint, whose slices must not be written to, and the size of its sealed files.
func (l *ledger) current() (_ checkpoint, sealedBytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.saved, l.sealedBytes
}
