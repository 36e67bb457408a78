package dirdat

import (
	"errors"
	"fmt"
	"io/fs"
)

// CheckPosition says why a reader could not start at p, if it could not. The start of a file that is still to be
// written is a good position, and so is the end of a file.
func (t Trail) CheckPosition(p Position) error {
	f, err := t.openFile(p.Seqno)
	if errors.Is(err, fs.ErrNotExist) {
		return t.checkAbsent(p)
	} else if err != nil {
		return err
	}
	defer f.close()
	at := max(p.RBA, f.start)
	if _, err := f.readBlock(at); noBlock(err) && at != f.size || p.RBA != 0 && p.RBA < f.start {
		return f.errorAt(p.RBA, "no block starts here", fmt.Sprintf("the nearest is at RBA %d, and logdump shows the others", f.blockBefore(at)))
	} else if err != nil && !noBlock(err) {
		return err
	}
	if p.Index == 0 {
		return nil
	}
	reader := t.Open(Bookmark{Position: Position{Seqno: p.Seqno, RBA: at}})
	defer func() { _ = reader.Close() }()
	var records uint64
	if b, _, err := reader.Block(); err == nil && reader.blockAt == (Position{Seqno: p.Seqno, RBA: at}) {
		records = b.Records()
	} else if err != nil && !errors.Is(err, ErrCaughtUp) {
		return err
	}
	if uint64(p.Index) > records {
		return f.errorAt(p.RBA, fmt.Sprintf("the block holds %d committed records", records), "give an index of at most that")
	}
	return nil
}

func (t Trail) checkAbsent(p Position) error {
	seqnos, err := t.Seqnos()
	absent := &Error{File: t.FileName(p.Seqno), RBA: p.RBA, Problem: "the file does not exist"}
	switch {
	case err != nil:
		return err
	case len(seqnos) > 0 && p.Seqno < seqnos[len(seqnos)-1]:
		absent.Remedy = fmt.Sprintf("the trail has the files from %d to %d", seqnos[0], seqnos[len(seqnos)-1])
	case p.RBA != 0 || p.Index != 0:
		absent.Remedy = "give RBA 0 to wait for it"
	default:
		return nil
	}
	return absent
}

// blockBefore returns the last place up to limit at which a block starts or the blocks end.
func (f *file) blockBefore(limit RBA) RBA {
	for at := f.start; ; {
		b, err := f.readBlock(at)
		if err != nil || at+b.size() > limit {
			return at
		}
		at += b.size()
	}
}
