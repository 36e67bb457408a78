package files

import (
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/internal/vfs"
	"trailgate/replicat/files/staging"
	"trailgate/replicat/target"
)

var checkpointFormat = dirchk.Format[checkpoint]{Name: "files", Version: 1}

// A checkpoint ties the staged files to a place in the trail: they hold exactly the unpublished changes before it.
type checkpoint struct {
	Generation dirdat.ID `json:"generation"`
	// Progress is nil until the generation has some.
	Progress *target.Progress `json:"progress,omitempty"`
	// Highest outlives generations, since the published files do.
	Highest highest      `json:"highest,omitzero"`
	Open    []stagedFile `json:"open,omitempty"`
	// Sealed is in the order of publishing.
	Sealed []stagedFile `json:"sealed,omitempty"`
}

// highest is the greatest pos that was ever staged, and the trail that it came from.
type highest struct {
	Trail dirdat.ID `json:"trail"`
	Pos   storedPos `json:"pos"`
}

type storedPos struct {
	Stamp  uint64 `json:"stamp"`
	Offset uint64 `json:"offset"`
}

type storedName struct {
	Catalog string `json:"catalog,omitempty"`
	Schema  string `json:"schema"`
	Name    string `json:"name"`
}

// A stagedFile is what the checkpoint knows of one file.
type stagedFile struct {
	ID     staging.ID `json:"id"`
	Source storedName `json:"source"`
	Table  storedName `json:"table"`
	// Partition is the folder below that of the table, escaped.
	Partition string `json:"partition,omitempty"`
	// Shape is a digest of the definition and the layout. Only rows of the same shape may be added.
	Shape    string    `json:"shape"`
	FirstPos storedPos `json:"first_pos"`
	Rows     int64     `json:"rows"`
	// RowBytes is the size of the rows before compression, and Length that of the file.
	RowBytes int64     `json:"row_bytes"`
	Length   int64     `json:"length"`
	Created  time.Time `json:"created"`
	Written  time.Time `json:"written"`

	// Name is set by sealing, and Output by conversion.
	Name   string `json:"name,omitempty"`
	Output output `json:"output,omitzero"`
	// Renamed says that the first name was another file's.
	Renamed bool `json:"renamed,omitempty"`
}

// An output describes a converted file.
type output struct {
	Size     int64  `json:"size"`
	Checksum uint32 `json:"crc32c"`
}

// A stateDir is the directory of one group's staged files and checkpoint.
type stateDir string

const (
	rowsExtension   = ".rows"
	outputExtension = ".out"
)

func (d stateDir) checkpoint() string { return filepath.Join(string(d), "checkpoint") }

func (d stateDir) rows(id staging.ID) string {
	return filepath.Join(string(d), id.String()+rowsExtension)
}

func (d stateDir) output(id staging.ID) string {
	return filepath.Join(string(d), id.String()+outputExtension)
}

// A Backlog is what a file replicat has staged and not yet published.
type Backlog struct {
	Files int
	Rows  int64
	// Bytes is what the rows take on disk.
	Bytes int64
}

// Unpublished returns the backlog as of a group's last checkpoint, whether or not the group is running. Dir is its
// target.Config.StateDir. A group that has never written files has none.
func Unpublished(fsys vfs.FS, dir string) (Backlog, error) {
	c, err := checkpointFormat.Load(fsys, stateDir(dir).checkpoint())
	if errors.Is(err, fs.ErrNotExist) {
		return Backlog{}, nil
	}
	if err != nil {
		return Backlog{}, err
	}
	var b Backlog
	for _, f := range append(c.Open, c.Sealed...) {
		b.Files, b.Rows, b.Bytes = b.Files+1, b.Rows+f.Rows, b.Bytes+f.Length
	}
	return b, nil
}

func (f *stagedFile) tables() tablePair {
	return tablePair{source: change.TableName(f.Source), target: change.TableName(f.Table)}
}
