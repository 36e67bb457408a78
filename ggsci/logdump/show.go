package logdump

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"trailgate/dirdat"
	"trailgate/dirdat/change"
)

// A level is how much of something is shown.
type level uint8

const (
	off level = iota
	on
	full
)

func (l level) String() string { return [...]string{off: "OFF", on: "ON", full: "DETAIL"}[l] }

const defaultRecordLength = 140

// A view is what is shown of each record as text. JSON always has all of it.
type view struct {
	header, columns, userTokens, ownTokens, fileHeader level
	recordLength                                       int
}

var operationNames = [change.OpCount]string{
	change.Insert: "Insert", change.Update: "Update", change.KeyUpdate: "PKUpdate", change.Delete: "Delete",
	change.Truncate: "Truncate", change.Reset: "Reset", change.DDL: "DDL", change.Heartbeat: "Heartbeat",
}

var fateNotes = map[dirdat.Fate]string{
	dirdat.StillOpen:   "NOT COMMITTED: the trail ends inside this transaction, and no reader sees it yet",
	dirdat.Abandoned:   "ABANDONED: the writer stopped before this transaction's commit, and no reader sees it",
	dirdat.FateUnknown: "IN DOUBT: damage comes before this transaction's commit",
}

// split returns the values of a row, up to any that cannot be decoded.
func split(row change.Row) (values []change.Value, err error) {
	for len(row) > 0 {
		var v change.Value
		if v, row, err = row.Cut(); err != nil {
			return values, err
		}
		values = append(values, v)
	}
	return values, nil
}

// image returns one value for each column, or none for an image that the record does not have.
func image(r *change.Record, row change.Row) ([]change.Value, error) {
	if len(row) == 0 {
		return nil, nil
	}
	values := make([]change.Value, len(r.Table.Columns))
	return values, row.Split(values)
}

func size(r *change.Record) int { return len(r.Before) + len(r.After) + len(r.Statement.Text) }

// transactionPart is the original's TransInd: 0 for the first record, 1 for a middle one, 2 for the last, 3 for the only one.
func transactionPart(r *change.Record) (code int, name string) {
	switch {
	case r.Index == 0 && r.Last:
		return 3, "only"
	case r.Last:
		return 2, "last"
	case r.Index == 0:
		return 0, "first"
	}
	return 1, "middle"
}

func flagNames(flags change.Flags) (names []string) {
	for bit, name := range []string{"loaded", "upsert", "old key taken", "passed as DDL"} {
		if flags&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (s *session) clock(at time.Time) string {
	at = at.In(s.Zone)
	return fmt.Sprintf("%s.%03d", at.Format("2006/01/02 15:04:05.000"), at.Nanosecond()/1000%1000)
}

func (s *session) show(it item) error {
	s.failed = s.failed || it.record == nil && !it.part.Torn
	if s.JSON {
		return s.writeJSON(it)
	}
	s.say("")
	if it.record == nil {
		s.showDamage(it.part)
		return nil
	}
	r := it.record
	if s.view.header != off {
		s.showHeader(it)
	}
	s.say("%s %-20s Len %5d RBA %d Index %d", s.clock(r.Tx.CommitTime), operationNames[r.Op], size(r), it.at.RBA, it.at.Index)
	s.say("Name: %v", r.Table.Name)
	if note := fateNotes[it.fate]; note != "" {
		s.say("%s", note)
	}
	if r.Op == change.DDL {
		s.say("Statement: %s", s.shorten(r.Statement.Text))
	}
	s.showImage("Before Image:", r, r.Before)
	s.showImage("After  Image:", r, r.After)
	s.showTokens(r)
	return nil
}

func (s *session) showDamage(part *dirdat.Part) {
	if part.Torn {
		s.say("UNFINISHED WRITE at RBA %d, %d bytes: %s. No reader has seen it, and nothing is lost.", part.RBA, part.End-part.RBA, part.Problem)
		return
	}
	s.say("DAMAGE at RBA %d, %d bytes: %s. The file goes on at RBA %d.", part.RBA, part.End-part.RBA, part.Problem, part.End)
}

func (s *session) showHeader(it item) {
	r := it.record
	code, name := transactionPart(r)
	var images []string
	if len(r.Before) > 0 {
		images = append(images, "B")
	}
	if len(r.After) > 0 {
		images = append(images, "A")
	}
	s.say("%s", strings.Repeat("_", 67))
	s.say("IOType     : %-18s IO Time    : %s", operationNames[r.Op], s.clock(r.Tx.CommitTime))
	s.say("TransInd   : %-18s BeforeAfter: %s", fmt.Sprintf("x%02d (%s)", code, name), strings.Join(images, " "))
	s.say("RecLength  : %-18d In Trans   : record %d, %s", size(r), r.Index+1, strings.Join(append([]string{string(it.fate)}, flagNames(r.Flags)...), ", "))
	s.say("")
}

func (s *session) showImage(title string, r *change.Record, row change.Row) {
	values, err := image(r, row)
	switch {
	case err != nil:
		s.failed = true
		s.say("%s DAMAGED: %v", title, err)
	case values == nil:
	case s.view.columns == off:
		texts := make([]string, len(values))
		for i, v := range values {
			texts[i] = spell(v)
		}
		s.say("%s %s", title, s.shorten(strings.Join(texts, ", ")))
	default:
		s.say("%s", title)
		for i, v := range values {
			column, key, value := r.Table.Columns[i], "", ""
			if slices.Contains(r.Table.Key, i) {
				key = ", key"
			}
			if s.view.columns == full {
				value = " = " + s.shorten(spell(v))
			}
			s.say("Column %5d, Len %5d  %s (%s%s)%s", i, len(v.Data), column.Name, typeName(column.Type), key, value)
		}
	}
}

func typeName(t change.Type) string {
	if t.Native != "" {
		return t.Native
	}
	return t.Kind.String()
}

// spell quotes text, so that the word NULL, blanks at its end and bytes that are not UTF-8 can be told.
func spell(v change.Value) string {
	if v.Kind == change.Text {
		return strconv.Quote(string(v.Data))
	}
	return v.String()
}

func (s *session) shorten(text string) string {
	shown := 0
	for at := range text {
		if shown++; shown > s.view.recordLength && s.view.recordLength > 0 {
			return text[:at] + "… (RECLEN 0 shows all)"
		}
	}
	return text
}

func (s *session) showTokens(r *change.Record) {
	if s.view.ownTokens != off {
		s.say("GGS tokens:")
		s.say("  LOGCSN : %s", r.Tx.CSN)
		s.say("  TRANID : %s", r.Tx.XID)
		s.say("  POS    : %v", r.Pos)
		if len(r.Tx.Origin) > 0 {
			s.say("  ORIGIN : %s", r.Tx.Origin)
		}
	}
	if s.view.userTokens == off || len(r.Tokens) == 0 {
		return
	}
	s.say("User tokens:")
	values, err := split(r.Tokens)
	for i := 0; i+1 < len(values); i += 2 {
		if s.view.userTokens == full {
			s.say("  %v : %s", values[i], s.shorten(spell(values[i+1])))
		} else {
			s.say("  %v", values[i])
		}
	}
	if err != nil {
		s.failed = true
		s.say("  DAMAGED: %v", err)
	}
}

var phaseNames = [...]string{dirdat.NotLoaded: "not loaded", dirdat.PartlyLoaded: "partly loaded", dirdat.Loaded: "captured", dirdat.ReloadDue: "due for a reload"}

func (s *session) showFileHeader() {
	h := &s.cursor.Header
	if s.JSON {
		s.complain(s.writeFileHeaderJSON(h))
		return
	}
	s.say("")
	if h.Damaged {
		s.say("The header of this file is damaged. NEXT shows the blocks that can still be read.")
		return
	}
	s.say("%s %-20s Len %5d RBA 0", s.clock(h.Created), "FileHeader", h.Start)
	s.say("Seqno      : %d", h.Seqno)
	s.say("Trail id   : %v", h.Trail)
	s.say("Generation : %v", h.Generation)
	s.say("Pos stamp  : %d", h.Stamp)
	s.say("Previous   : %d bytes", h.PreviousLength)
	if h.Continues {
		s.say("A transaction of the previous file goes on here.")
	}
	s.say("Tables     : %d", len(h.Tables))
	if s.view.fileHeader == full {
		for _, table := range h.Tables {
			s.say("  %v: %s", table.Name, phaseNames[table.Phase])
		}
	}
}
