package files

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"time"

	"trailgate/dirdat/change"
	"trailgate/internal/message"
	"trailgate/replicat/files/staging"
	"trailgate/replicat/template"
)

const (
	// maxFiles bounds the files that are staged at once, and with them memory and the checkpoint's size.
	maxFiles = 16384
	// keptFiles is how many stay open when that bound is met.
	keptFiles = maxFiles / 4 * 3
	// timerGrain is the least time between two looks at every timer.
	timerGrain = 100 * time.Millisecond
)

// An openFile is a staged file that still takes rows.
type openFile struct {
	stagedFile
	stream *stream
	file   staging.File
	// unsynced says that the file is in fileWriter.unsynced.
	unsynced bool
}

func (w *fileWriter) add(s *stream, staged stagedFile) *openFile {
	f := &openFile{stagedFile: staged, stream: s, file: staging.File{Path: w.dir.rows(staged.ID), Length: staged.Length}}
	s.files[f.Partition], w.open[f] = f, struct{}{}
	w.stagedBytes += f.Length
	if due, ok := w.dueAt(f); ok && (w.nextRoll.IsZero() || due.Before(w.nextRoll)) {
		w.nextRoll = due
	}
	return f
}

// openFiles lists the open files, oldest first.
func (w *fileWriter) openFiles() []*openFile { return slices.SortedFunc(maps.Keys(w.open), byAge) }

func byAge(a, b *openFile) int {
	return cmp.Or(change.Pos(a.FirstPos).Compare(change.Pos(b.FirstPos)), cmp.Compare(a.Table.Name, b.Table.Name))
}

// seal ends a file and names it. Both count from the next checkpoint on. A file that never got a row just ends.
func (w *fileWriter) seal(f *openFile) error {
	if err := w.release(f); err != nil {
		return err
	}
	delete(f.stream.files, f.Partition)
	if delete(w.open, f); f.Rows == 0 {
		return nil
	}
	f.Name = w.finalName(&f.stagedFile, w.config.Now())
	w.sealed, w.dirty = append(w.sealed, f.stagedFile), true
	return nil
}

func (w *fileWriter) sealEach(files []*openFile) error {
	slices.SortFunc(files, byAge)
	for _, f := range files {
		if err := w.seal(f); err != nil {
			return err
		}
	}
	return nil
}

func (w *fileWriter) finalName(f *stagedFile, now time.Time) string {
	facts := &template.Facts{
		Group: w.config.Group, Table: change.TableName(f.Table), Now: now, FileID: f.ID.String(), FirstPos: change.Pos(f.FirstPos),
	}
	name := cmp.Or(template.Clean(string(w.fileName.Append(nil, facts))), facts.FileID)
	return path.Join(w.folder.Expand(facts), f.Partition, name)
}

// dueAt returns when the first timer of f runs out, if there are timers.
func (w *fileWriter) dueAt(f *openFile) (time.Time, bool) {
	byInterval, byInactivity := f.Created.Add(w.rollInterval), f.Written.Add(w.inactivityInterval)
	if w.inactivityInterval == 0 || w.rollInterval > 0 && byInterval.Before(byInactivity) {
		return byInterval, w.rollInterval > 0
	}
	return byInactivity, true
}

func (w *fileWriter) rollDue(now time.Time) error {
	if w.nextRoll.IsZero() || now.Before(w.nextRoll) {
		return nil
	}
	var due []*openFile
	w.nextRoll = time.Time{}
	for f := range w.open {
		if at, _ := w.dueAt(f); !at.After(now) {
			due = append(due, f)
		} else if w.nextRoll.IsZero() || at.Before(w.nextRoll) {
			w.nextRoll = at
		}
	}
	if soonest := now.Add(timerGrain); !w.nextRoll.IsZero() && w.nextRoll.Before(soonest) {
		w.nextRoll = soonest
	}
	return w.sealEach(due)
}

func (w *fileWriter) atCap() bool {
	saved, sealedBytes := w.ledger.current()
	return w.stagedBytes+sealedBytes >= w.maxStagingSize || len(w.open)+len(w.sealed)+len(saved.Sealed) >= maxFiles
}

// rollAtCap seals the largest files until the rest take half of the staging area at most, so that publishing frees
// the other half. When it is the store that lags, there is nothing to seal, and Full makes the replicat wait.
func (w *fileWriter) rollAtCap() error {
	if !w.atCap() {
		return nil
	}
	bytes := w.stagedBytes
	for i := range w.sealed {
		bytes -= w.sealed[i].Length
	}
	tooMuch := func(sealing int) bool { return bytes > w.maxStagingSize/2 || len(w.open)-sealing > keptFiles }
	if !tooMuch(0) {
		return nil
	}
	if !w.warnedOfCap {
		w.warnedOfCap = true
		w.config.Log.Warnf(message.StagingFull, "The staging area is full, with %d open files of %d bytes in all, so the largest are rolled early. "+
			"It holds %d files and %smaxStagingSize bytes; raise that, or use fewer partitions.", len(w.open), bytes, maxFiles, w.handler)
	}
	files := w.openFiles()
	slices.SortStableFunc(files, func(a, b *openFile) int { return cmp.Compare(b.Length, a.Length) })
	count := 0
	for ; count < len(files) && tooMuch(count); count++ {
		bytes -= files[count].Length
	}
	return w.sealEach(files[:count])
}
