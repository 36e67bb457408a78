// Package discards keeps the records that a replicat has set aside, whole, until they are replayed.
//
// The store is a file that is only appended to. How much of it counts, and how much has
// been replayed, is a [dirchk.Discards] that the replicat commits with its target's data.
// So a record is in the target or in the store, never in both and never in neither.
// One goroutine calls a Store, and drops it after an error.
//
//	state        the version, and the last dirchk.Discards known to be durable; see package dirchk
//	000000.rows  a line for each record: its CRC32C in 8 hex digits, a blank, and JSON
//
// When all of a file has been replayed, the next number follows.
package discards

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/internal/message"
	"trailgate/internal/vfs"
)

// bufferSize is how much is gathered for one write.
const bufferSize = 256 << 10

// settled stands in for the target's checkpoint while a generation has none.
type settled struct {
	Generation dirdat.ID       `json:"generation"`
	Discards   dirchk.Discards `json:"discards"`
}

var settledFormat = dirchk.Format[settled]{Name: "discards", Version: 1}

// A Store is the discards of one group.
type Store struct {
	fs  vfs.FS
	dir string

	// state includes buffer, which follows what is in file.
	state  dirchk.Discards
	buffer []byte
	file   vfs.File
	dirty  bool
	// definitions has the offset of the line that holds each.
	definitions map[*change.Table]int64

	settled settled
	// exists says that the directory has its state.
	exists bool
}

// Open recovers the store in dir, which it creates only when there is something to keep.
// Durable is what the target's checkpoint says of it, or nil if the generation has none yet.
func Open(fsys vfs.FS, dir string, generation dirdat.ID, durable *dirchk.Discards) (*Store, error) {
	s := &Store{fs: fsys, dir: dir, settled: settled{Generation: generation}, definitions: map[*change.Table]int64{}}
	found, err := settledFormat.Load(fsys, s.statePath())
	if s.exists = err == nil; errors.Is(err, fs.ErrNotExist) {
		found, err = &s.settled, nil
	}
	if err != nil {
		return nil, err
	}
	if s.state = found.Discards; durable != nil {
		s.state = *durable
	}
	if err := s.recover(durable == nil && found.Generation != generation); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if s.settled = *found; found.Generation != generation {
		s.settled.Generation = generation
		return s, s.save(s.state)
	}
	return s, nil
}

func (s *Store) statePath() string { return filepath.Join(s.dir, "state") }

func (s *Store) path(file int) string { return filepath.Join(s.dir, fmt.Sprintf("%06d.rows", file)) }

// recover cuts off what the trail will give again. An earlier generation's checkpoint is
// not to be had, so of its records all that are whole stay.
func (s *Store) recover(inherited bool) (err error) {
	s.file, err = s.fs.OpenFile(s.path(s.state.File), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if s.file = nil; s.state.Length == 0 {
			return nil
		}
		return s.lost(0, errors.New("the file is missing"))
	}
	if err != nil {
		return err
	}
	size, err := s.file.Size()
	if err != nil {
		return err
	}
	if size < s.state.Length {
		return s.lost(size, errors.New("the file ends too soon"))
	}
	for lines := s.linesFrom(s.state.Length, size); inherited; {
		text, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if _, err := parseLine(text); err != nil {
			break
		}
		s.state.Length, s.state.Pending = s.state.Length+int64(len(text)), s.state.Pending+1
	}
	if err := s.file.Truncate(s.state.Length); err != nil {
		return err
	}
	s.dirty = true
	_, err = s.Sync()
	return err
}

func (s *Store) linesFrom(start, end int64) *bufio.Reader {
	return bufio.NewReader(io.NewSectionReader(s.file, start, end-start))
}

func (s *Store) lost(at int64, cause error) error {
	return message.Finalf(message.DiscardsDamaged, "%s, byte %d: %w, and it holds %d discards that have not been replayed; restore it from a backup, or move %s away, "+
		"ALTER the replicat to the place that INFO shows, and RELOAD the tables that its discard file names", s.path(s.state.File), at, cause, s.state.Pending, s.dir)
}

// Add keeps nothing of e but its table. It counts from the next Sync on.
func (s *Store) Add(e Entry) error {
	l, table := lineOf(e), e.Record.Table
	var known bool
	if l.DefinitionAt, known = s.definitions[table]; !known {
		l.Definition, s.definitions[table] = dirdat.AppendDefinition(nil, table), s.state.Length
	}
	before := len(s.buffer)
	s.buffer = l.appendTo(s.buffer)
	s.state.Length, s.state.Pending = s.state.Length+int64(len(s.buffer)-before), s.state.Pending+1
	if len(s.buffer) < bufferSize {
		return nil
	}
	return s.flush()
}

func (s *Store) flush() (err error) {
	if len(s.buffer) == 0 {
		return nil
	}
	if !s.exists {
		s.exists = true
		if err := errors.Join(vfs.MkdirAll(s.fs, s.dir), s.save(s.settled.Discards)); err != nil {
			return err
		}
	}
	if s.file == nil {
		if s.file, err = s.fs.OpenFile(s.path(s.state.File), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return err
		}
	}
	_, err = s.file.WriteAt(s.buffer, s.state.Length-int64(len(s.buffer)))
	s.buffer, s.dirty = nil, true
	return err
}

// Sync makes all that was added durable, and returns what the replicat is to commit.
func (s *Store) Sync() (dirchk.Discards, error) {
	if err := s.flush(); err != nil || !s.dirty {
		return s.state, err
	}
	if err := s.file.Sync(); err != nil {
		return s.state, err
	}
	s.dirty = false
	return s.state, s.fs.SyncDir(s.dir)
}

// Settle takes what the target has made durable, and removes a file that it is past.
func (s *Store) Settle(durable dirchk.Discards) error {
	before := s.settled.Discards
	if durable == before {
		return nil
	}
	if err := s.save(durable); err != nil {
		return err
	}
	for file := before.File; file < durable.File; file++ {
		if err := vfs.RemoveIfThere(s.fs, s.path(file)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) save(discards dirchk.Discards) error {
	s.settled.Discards = discards
	return settledFormat.Save(s.fs, s.statePath(), &s.settled)
}

// Close makes nothing durable.
func (s *Store) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
