package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/internal/vfs"
)

// A Subdir is one of a home's folders.
type Subdir struct {
	Name, Purpose string
}

// Subdirs lists the folders of a home.
var Subdirs = []Subdir{
	{"dirprm", "Parameter files"},
	{"dirrpt", "Report files"},
	{"dirchk", "Checkpoint files"},
	{"dirpcs", "Process status files"},
	{"dirdat", "Extract data files"},
	{"dirtmp", "Temporary files"},
	{"dirsta", "Staged output files"},
	{"dircrd", "Credential store files"},
	{"dirout", "Output files"},
}

// Create makes one folder, and the home itself if need be. Check the home first.
func (h Home) Create(subdir Subdir) (existed bool, err error) {
	_, err = h.FS.ReadDir(h.Path(subdir.Name))
	return err == nil, vfs.MkdirAll(h.FS, h.Path(subdir.Name))
}

// Prepare checks the home, and makes the folders that it lacks.
func (h Home) Prepare() error {
	if err := h.Check(); err != nil {
		return err
	}
	for _, subdir := range Subdirs {
		if _, err := h.FS.ReadDir(h.Path(subdir.Name)); err == nil {
			continue
		}
		if _, err := h.Create(subdir); err != nil {
			return err
		}
	}
	return nil
}

// GoldenGate numbers its trail files with six digits or nine.
var trailFile = regexp.MustCompile(`^.+\d{6}$`)

// Check refuses a directory that must not be written to as a home: a checkout of
// the source, or a home of GoldenGate's. It writes nothing.
func (h Home) Check() error {
	if _, err := h.FS.Size(h.Path("dirdat/doc.go")); err == nil {
		return fmt.Errorf("%s holds Trailgate's source code, and cannot be a home; name another directory with --home or %s", h.Dir, Variable)
	}
	foreign := h.foreign("dirchk", dirchk.Magic, func(name string) bool {
		return strings.HasSuffix(name, ".cpe") || strings.HasSuffix(name, ".cpr")
	})
	if foreign == "" {
		foreign = h.foreign("dirdat", dirdat.Magic, trailFile.MatchString)
	}
	if foreign != "" {
		return fmt.Errorf("%s was not written by Trailgate, so %s seems to be a GoldenGate home; copy its dirprm into a new directory and use that", foreign, h.Dir)
	}
	return nil
}

// foreign returns a file of the folder that lacks our magic, if all that are selected do.
// One bad file among our own is damage, which its reader reports.
func (h Home) foreign(subdir, magic string, selected func(name string) bool) (path string) {
	names, _ := h.FS.ReadDir(h.Path(subdir))
	for _, name := range names {
		if !selected(name) {
			continue
		}
		f, err := h.FS.OpenFile(filepath.Join(h.Dir, subdir, name), os.O_RDONLY, 0)
		if err != nil {
			continue
		}
		start := make([]byte, len(magic))
		_, err = f.ReadAt(start, 0)
		_ = f.Close()
		if string(start) == magic {
			return ""
		}
		if err == nil {
			path = filepath.Join(h.Dir, subdir, name)
		}
	}
	return path
}

type identity struct {
	ID dirdat.ID `json:"id"`
}

var identityFormat = dirchk.Format[identity]{Name: "home", Version: 1}

// ID returns 8 hex digits that tell this home's slots and publications from those
// of other homes. The first call makes them up, and they move with the home.
func (h Home) ID(ctx context.Context) (id string, err error) {
	path := h.Path("dirchk/home.id")
	stored, err := identityFormat.Load(h.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		stored, err = h.createID(ctx, path)
	}
	if err != nil {
		return "", err
	}
	return stored.ID.String()[:8], nil
}

func (h Home) createID(ctx context.Context, path string) (stored *identity, err error) {
	if err := h.Prepare(); err != nil {
		return nil, err
	}
	lock, err := h.Groups().Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if stored, err = identityFormat.Load(h.FS, path); !errors.Is(err, fs.ErrNotExist) {
		return stored, err
	}
	stored = &identity{ID: dirdat.NewID()}
	return stored, identityFormat.Save(h.FS, path, stored)
}
