package files

import (
	"context"
	"time"

	"trailgate/dirdat/change"
	"trailgate/internal/message"
	"trailgate/replicat/files/staging"
	"trailgate/replicat/target"
)

// bufferBudget is the memory that the buffers of all open files share.
const bufferBudget = 24 << 20

// A fileWriter is the open target.
type fileWriter struct {
	*settings
	config    target.Config
	dir       stateDir
	ledger    *ledger
	publisher *publisher
	blocks    staging.Writer

	streams map[tablePair]*stream
	// open holds the files that take rows, and sealed those that the next checkpoint hands to the publisher.
	open   map[*openFile]struct{}
	sealed []stagedFile
	// memory is what the buffers of the open files take, and stagedBytes what open and sealed take on disk.
	memory      int
	stagedBytes int64
	// unsynced lists the files written since the last checkpoint, and created says that some of them are new.
	unsynced []string
	created  bool
	// nextRoll is no later than the first timer of an open file.
	nextRoll time.Time

	// now is read once for each group of changes, and is zero between groups.
	now time.Time
	// least and greatest bound the pos of the group's rows, if it has any that are ordered: not replayed.
	ordered         bool
	least, greatest change.Pos

	progress *target.Progress
	highest  highest
	// dirty says that the checkpoint is behind.
	dirty bool

	warnedOfRepeats, warnedOfCap bool
}

func (*fileWriter) SplitsTransactions() bool { return true }

func (w *fileWriter) Durable() (target.Progress, bool) {
	if saved, _ := w.ledger.current(); saved.Progress != nil {
		return *saved.Progress, true
	}
	return target.Progress{}, false
}

func (w *fileWriter) Changed() <-chan struct{} { return w.publisher.changed }

// note counts a row into the current group.
func (w *fileWriter) note(pos change.Pos, replayed bool) {
	if w.now.IsZero() {
		w.now = w.config.Now()
	}
	switch {
	case replayed:
	case !w.ordered:
		w.ordered, w.least, w.greatest = true, pos, pos
	case pos.Compare(w.greatest) > 0:
		w.greatest = pos
	case pos.Compare(w.least) < 0:
		w.least = pos
	}
}

func (w *fileWriter) Commit(_ context.Context, progress target.Progress) error {
	if err := w.publisher.failure(); err != nil {
		return err
	}
	if w.ordered {
		if err := w.checkOrder(progress); err != nil {
			return err
		}
	}
	if !w.now.IsZero() {
		w.now, w.ordered, w.dirty = time.Time{}, false, true
	}
	if w.progress == nil || w.progress.Bookmark != progress.Bookmark || w.progress.Discards != progress.Discards {
		w.progress, w.dirty = new(progress), true
	}
	if err := w.rollDue(w.config.Now()); err != nil {
		return err
	}
	if err := w.rollAtCap(); err != nil || len(w.sealed) == 0 {
		return err
	}
	return w.checkpoint()
}

// checkOrder compares the group with all that was staged before it, since readers take the greatest pos for the
// latest change.
func (w *fileWriter) checkOrder(progress target.Progress) error {
	before := change.Pos(w.highest.Pos)
	switch {
	case w.least.Compare(before) > 0 || w.highest == highest{}:
	case w.highest.Trail != progress.Bookmark.Trail:
		return message.Finalf(message.PosFell, "the trail is a new one, and has pos %v where the files already have %v, so readers would take old "+
			"rows for the latest; use a replicat of another name and another output folder, or if that does no harm, DELETE this replicat, "+
			"remove %s once it holds no staged file, and ADD it again", w.least, before, w.dir)
	case !w.warnedOfRepeats:
		w.warnedOfRepeats = true
		w.config.Log.Warnf(message.RowsRepeat, "The trail is being read again from pos %v, and the files already reach %v. "+
			"Rows between the two will be in them twice, with the same pos.", w.least, before)
	}
	if w.greatest.Compare(before) > 0 {
		w.highest = highest{Trail: progress.Bookmark.Trail, Pos: storedPos(w.greatest)}
	}
	return nil
}

func (w *fileWriter) Sync(context.Context) error {
	if !w.dirty {
		return nil
	}
	return w.checkpoint()
}

// checkpoint makes all that is staged durable, and only then says so.
func (w *fileWriter) checkpoint() error {
	open := make([]stagedFile, 0, len(w.open))
	for _, f := range w.openFiles() {
		if err := w.flush(f); err != nil {
			return err
		}
		open, f.unsynced = append(open, f.stagedFile), false
	}
	if err := w.config.FS.SyncFiles(w.unsynced); err != nil {
		return err
	}
	if w.created {
		if err := w.config.FS.SyncDir(string(w.dir)); err != nil {
			return err
		}
	}
	err := w.ledger.change(func(c *checkpoint) {
		c.Progress, c.Highest, c.Open, c.Sealed = w.progress, w.highest, open, append(c.Sealed, w.sealed...)
	})
	if err != nil {
		return err
	}
	for i := range w.sealed {
		w.stagedBytes -= w.sealed[i].Length
	}
	w.sealed, w.unsynced, w.created, w.dirty = nil, nil, false, false
	w.publisher.wake()
	return nil
}

// flush writes the buffer of f.
func (w *fileWriter) flush(f *openFile) error {
	if f.file.Buffered() == 0 {
		return nil
	}
	memory := f.file.Memory()
	if err := w.blocks.Flush(&f.file); err != nil {
		return err
	}
	w.memory += f.file.Memory() - memory
	w.stagedBytes += f.file.Length - f.Length
	w.created = w.created || f.Length == 0
	if f.Length = f.file.Length; !f.unsynced {
		f.unsynced, w.unsynced = true, append(w.unsynced, f.file.Path)
	}
	return nil
}

// release writes the buffer of f, and gives up its memory.
func (w *fileWriter) release(f *openFile) error {
	if err := w.flush(f); err != nil {
		return err
	}
	w.memory -= f.file.Memory()
	f.file.Release()
	return nil
}

func (w *fileWriter) releaseAll() error {
	for f := range w.open {
		if err := w.release(f); err != nil {
			return err
		}
	}
	return nil
}

func (w *fileWriter) Full() string {
	if !w.atCap() {
		return ""
	}
	// If none is sealed yet, the next Commit sees to that.
	return "staged files to be published" + w.publisher.trouble()
}

func (w *fileWriter) Stop(ctx context.Context) error {
	if w.rollOnShutdown || w.config.Batch {
		if err := w.sealEach(w.openFiles()); err != nil {
			return err
		}
	}
	if err := w.Sync(ctx); err != nil {
		return err
	}
	if err := w.publisher.drain(ctx); err != nil {
		return err
	}
	if saved, _ := w.ledger.current(); len(saved.Sealed) > 0 && w.config.Batch {
		return message.Finalf(message.FilesUnpublished, "%d files could not be published%s; they stay in %s, and the next run publishes them before it starts over",
			len(saved.Sealed), w.publisher.trouble(), w.dir)
	} else if len(saved.Sealed) > 0 {
		w.config.Log.Warnf(message.FilesUnpublished, "%d finished files could not be published%s. They stay in %s until the next START.",
			len(saved.Sealed), w.publisher.trouble(), w.dir)
	} else if len(saved.Open) > 0 {
		w.config.Log.Infof(message.FilesUnpublished, "%d open files stay in %s until the next START; %srollOnShutdown=true publishes them at a stop.",
			len(saved.Open), w.dir, w.handler)
	}
	return nil
}

func (w *fileWriter) Close() error { return w.publisher.close() }
