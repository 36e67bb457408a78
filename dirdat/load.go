package dirdat

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
)

// A classic load is a trail that one batch run writes from a snapshot. Its files have
// their own numbers as stamps, so that every loaded row sorts before every change, and
// its last token says whether the run got to its end.
var (
	loadUnfinished = []byte{1, 'L', 0}
	loadFinished   = []byte{1, 'L', 1}
)

// LoadToken returns the token of a classic load's commits.
func LoadToken(finished bool) []byte {
	if finished {
		return loadFinished
	}
	return loadUnfinished
}

// A LoadMode says what a classic load does with the files of an earlier one.
type LoadMode string

// The modes.
const (
	LoadOnce   LoadMode = "once" // refuses to go on
	LoadPurge  LoadMode = "purge"
	LoadAppend LoadMode = "append"
)

// makeWay deals with the files that are there, under the trail's lock.
func (t Trail) makeWay(mode LoadMode) error {
	seqnos, err := t.Seqnos()
	if err != nil || len(seqnos) == 0 {
		return err
	}
	name := t.FileName(seqnos[len(seqnos)-1])
	isLoad, finished, err := t.lastLoad(seqnos[len(seqnos)-1])
	switch {
	case err != nil:
		return err
	case !isLoad:
		return &Error{File: name, Problem: "it holds captured changes, and not a load", Remedy: "give the load another name"}
	case mode == LoadAppend && !finished:
		return &Error{File: name, Problem: "it holds a load that was cut short", Remedy: "write PURGE in place of APPEND, and load all its tables again"}
	case mode == LoadAppend:
		return nil
	case mode != LoadPurge:
		return &Error{File: name, Problem: "it holds an earlier load", Remedy: "add PURGE to replace that, or APPEND to keep it"}
	}
	// Newest first, so that what a crash leaves never passes for the whole.
	for _, seqno := range slices.Backward(seqnos) {
		if _, err := t.Stat(seqno); err != nil { // which refuses a file that we did not write
			return err
		}
		if err := t.fs().Remove(t.FileName(seqno)); err != nil {
			return err
		}
	}
	return t.fs().SyncDir(filepath.Dir(t.Path))
}

func (t Trail) lastLoad(newest Seqno) (isLoad, finished bool, _ error) {
	f, err := t.openFile(newest)
	if err != nil {
		return false, false, err
	}
	defer f.close()
	if f.header.stamp != uint64(newest) {
		return false, false, nil
	}
	tail, _, err := f.findTail()
	return true, bytes.Equal(tail.Token, loadFinished), err
}

// CheckWhole fails for a trail that has no files, or is a classic load that has not
// ended. A batch run would otherwise take a part for the whole.
func (t Trail) CheckWhole() error {
	seqnos, err := t.Seqnos()
	if err != nil {
		return err
	}
	if len(seqnos) == 0 {
		return &Error{File: t.FileName(0), Problem: "there is no such file", Remedy: "name the files without their nine digits, once they have been written"}
	}
	newest := seqnos[len(seqnos)-1]
	isLoad, finished, err := t.lastLoad(newest)
	if err != nil || !isLoad || finished {
		return err
	}
	return &Error{
		File: t.FileName(newest), Problem: "the load that writes it has not ended",
		Remedy: fmt.Sprintf("wait for its extract, or if that has failed, run it again with EXTFILE %s, PURGE", t.Path),
	}
}
