package discards

import (
	"bufio"
	"errors"
	"io"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/dirdat/change"
)

// Replay calls take with each record that is pending now, oldest first, until take says
// that it wants no more. Each counts as replayed from the moment of its call, so take
// must apply it, or Add it again, before it calls Sync.
func (s *Store) Replay(take func(Entry) (more bool, _ error)) error {
	if err := s.flush(); err != nil || s.state.Pending == 0 {
		return err
	}
	end, tables := s.state.Length, map[int64]*change.Table{}
	lines := s.linesFrom(s.state.Replayed, end)
	for more := true; more && s.state.Replayed < end; {
		at := s.state.Replayed
		l, size, err := s.readLine(lines, at)
		if err != nil {
			return err
		}
		if l.Definition != nil {
			l.DefinitionAt = at
		}
		if tables[l.DefinitionAt] == nil {
			if tables[l.DefinitionAt], err = s.definitionAt(l.DefinitionAt, end); err != nil {
				return err
			}
			s.definitions[tables[l.DefinitionAt]] = l.DefinitionAt
		}
		s.state.Replayed, s.state.Pending = at+size, s.state.Pending-1
		if more, err = take(l.entry(tables[l.DefinitionAt])); err != nil {
			return err
		}
	}
	if s.state.Pending > 0 {
		return nil
	}
	finished := s.file
	s.state, s.file, s.dirty, s.definitions = dirchk.Discards{File: s.state.File + 1}, nil, false, map[*change.Table]int64{}
	return finished.Close()
}

func (s *Store) readLine(lines *bufio.Reader, at int64) (_ *line, size int64, _ error) {
	text, err := lines.ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	l, err := parseLine(text)
	if err != nil {
		return nil, 0, s.lost(at, err)
	}
	return l, int64(len(text)), nil
}

func (s *Store) definitionAt(at, end int64) (*change.Table, error) {
	l, _, err := s.readLine(s.linesFrom(at, end), at)
	if err != nil {
		return nil, err
	}
	table, err := dirdat.ParseDefinition(l.Definition)
	if err != nil {
		return nil, s.lost(at, errDamaged)
	}
	return table, nil
}
