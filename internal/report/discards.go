package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"trailgate/dirdat/change"
	"trailgate/internal/home"
	"trailgate/internal/version"
	"trailgate/params"
)

const (
	discardHeading = version.Product + " discard file"
	// defaultDiscardMegabytes is the size at which the file is aged.
	defaultDiscardMegabytes = 50
	// longestDiscardValue bounds what is shown of one value. A replay does not read this file.
	longestDiscardValue = 1000
)

// A DiscardFile is where people read the records that a group has set aside. It is
// created by the first of them. Any goroutine may call it.
type DiscardFile struct {
	Path  string
	group string
	limit int64

	mu   sync.Mutex
	file *os.File
	size int64
}

// OpenDiscards deals with the file that the group's last process has left.
func OpenDiscards(h home.Home, group string, settings params.DiscardFile) *DiscardFile {
	d := &DiscardFile{
		Path: h.Path(cmp.Or(settings.Path, "dirrpt/"+group+".dsc")), group: group,
		limit: int64(cmp.Or(settings.Megabytes, defaultDiscardMegabytes)) << 20,
	}
	switch {
	case settings.Purge && isDiscardFile(d.Path):
		_ = os.Remove(d.Path) // else it is appended to
	case !settings.Append:
		d.Rollover()
	}
	return d
}

func isDiscardFile(path string) bool {
	start := make([]byte, len(discardHeading))
	f, err := os.Open(path)
	if err == nil {
		_, err = f.Read(start)
		_ = f.Close()
	}
	return err == nil && string(start) == discardHeading
}

// Rollover ages the file as a report is aged. One that is not ours stays, and is appended to.
func (d *DiscardFile) Rollover() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rollover()
}

func (d *DiscardFile) rollover() {
	if !isDiscardFile(d.Path) {
		return
	}
	_ = d.close()
	extension := filepath.Ext(d.Path)
	paths := []string{d.Path}
	for n := range keptReports {
		aged := fmt.Sprint(strings.TrimSuffix(d.Path, extension), n, extension)
		if _, err := os.Stat(aged); err != nil || isDiscardFile(aged) {
			paths = append(paths, aged)
		}
	}
	shift(paths)
}

// A Discard is one record that was set aside.
type Discard struct {
	Record *change.Record
	// Target is the table that it was meant for, if that has another name.
	Target change.TableName
	// Place says where it was read.
	Place string
	// Number and Cause are those of the error, or what else had it discarded.
	Number int
	Cause  string
}

// Write adds a record, in the lines that monitors of GoldenGate's discard files look for.
func (d *DiscardFile) Write(discard Discard) error {
	var text bytes.Buffer
	line := func(format string, args ...any) { text.WriteString(Printable(fmt.Sprintf(format, args...)) + "\n") }
	r := discard.Record
	line("Current time: %s", time.Now().Format(time.DateTime))
	line("Discarding record on action DISCARD on error %d", discard.Number)
	line("%s", discard.Cause)
	line("Problem replicating %v to %v", r.Table.Name, cmp.Or(discard.Target, r.Table.Name))
	line("Record: %v, %s", r.Op, discard.Place)
	if r.Op == change.DDL {
		line("%s", r.Statement.Text)
	}
	for i, row := range []change.Row{r.Before, r.After} {
		values := make([]change.Value, len(r.Table.Columns))
		if len(row) == 0 || row.Split(values) != nil {
			continue
		}
		line("* %s", [...]string{"before", "after"}[i])
		for column, v := range values {
			line("%s = %s", r.Table.Columns[column].Name, shown(v))
		}
	}
	line("*")
	line("")
	if err := d.append(text.Bytes()); err != nil {
		return fmt.Errorf("cannot write the discard file: %w; name another with DISCARDFILE", err)
	}
	return nil
}

func shown(v change.Value) string {
	text := v.String()
	if len(text) > longestDiscardValue {
		text = fmt.Sprintf("%s… (%d bytes)", strings.ToValidUTF8(text[:longestDiscardValue], ""), len(v.Data))
	}
	if v.Kind == change.Text {
		return "'" + text + "'"
	}
	return text
}

func (d *DiscardFile) append(text []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.size >= d.limit {
		d.rollover()
	}
	if d.file == nil {
		if err := d.open(); err != nil {
			return err
		}
	}
	if d.size == 0 {
		text = append(fmt.Appendf(nil, "%s of %s\n\n", discardHeading, d.group), text...)
	}
	n, err := d.file.Write(text)
	d.size += int64(n)
	return err
}

func (d *DiscardFile) open() (err error) {
	if err := os.MkdirAll(filepath.Dir(d.Path), 0o750); err != nil {
		return err
	}
	// It holds rows as the source has them, before any masking.
	if d.file, err = os.OpenFile(d.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	info, err := d.file.Stat()
	if err != nil {
		return errors.Join(err, d.close())
	}
	d.size = info.Size()
	return nil
}

// Close ends the file. A later Write opens it again.
func (d *DiscardFile) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.close()
}

func (d *DiscardFile) close() (err error) {
	if d.file != nil {
		err = d.file.Close()
	}
	d.file, d.size = nil, 0
	return err
}
