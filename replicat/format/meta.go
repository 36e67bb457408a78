package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"trailgate/dirdat/change"
	"trailgate/params"
)

// A MetaKind is a keyword of metaColumnsTemplate.
type MetaKind uint8

// The meta columns that can be written.
const (
	MetaTable MetaKind = iota
	MetaOp
	MetaCommitTime
	MetaCurrentTime
	MetaPos
)

var (
	metaKeywords = []string{
		MetaTable: "objectname", MetaOp: "optype", MetaCommitTime: "timestamp", MetaCurrentTime: "currenttimestamp", MetaPos: "position",
	}
	unbuiltMetaKeywords = strings.Fields(`primarykeycolumns alltokens catalog schema table groupname csn xid opseqno seqno rba
		timestampmicro currenttimestampmicro currenttimestampiso8601 positionnumber seqnonumber rbanumber opseqnonumber txind
		metadatachanged token env sys javaprop static`)
	metaItem = regexp.MustCompile(`^\$\{(\w+)(?:\[([^\[\]]+)\])?(\..*)?\}$`)
)

const (
	defaultMetaTemplate = "${objectname[table]},${optype[op_type]},${timestamp[op_ts]},${currenttimestamp[current_ts]},${position[pos]}"
	metaTimeLayout      = "2006-01-02 15:04:05.000000"
)

// A MetaColumn is a column that describes the change, and precedes those of the table.
type MetaColumn struct {
	Kind MetaKind
	Name string
}

// Meta holds the settings of the meta columns.
type Meta struct {
	Columns []MetaColumn
	opKeys  [change.OpCount]string
}

// ConfigureMeta takes the properties of the meta columns.
func ConfigureMeta(setup Setup) *Meta {
	p := setup.Properties
	m := &Meta{}
	for _, op := range []change.Op{change.Insert, change.Update, change.Delete, change.Truncate} {
		key := setup.Key(op.String() + "OpKey")
		text := p.String(key, strings.ToUpper(op.String()[:1]))
		if text == "" {
			p.Refuse(key, "it is empty; give the operation a text")
		} else if slices.Contains(m.opKeys[:], text) {
			p.Warn(key, fmt.Sprintf("%q stands for another operation too, so readers cannot tell them apart", text))
		}
		m.opKeys[op] = text
	}
	const zoneKey = "goldengate.userexit.timestamp"
	if !strings.EqualFold(p.String(zoneKey, "utc"), "utc") {
		p.Refuse(zoneKey, "a zone other than utc "+params.NotBuilt)
	}

	key := setup.Key("metaColumnsTemplate")
	var err error
	if m.Columns, err = parseMetaTemplate(p.String(key, defaultMetaTemplate)); err != nil {
		p.Refuse(key, err.Error())
	} else if !m.has(MetaOp) || !m.has(MetaPos) {
		p.Warn(key, "without both ${optype} and ${position}, no query can work out a table's current state")
	}
	return m
}

func (m *Meta) has(kind MetaKind) bool {
	return slices.ContainsFunc(m.Columns, func(c MetaColumn) bool { return c.Kind == kind })
}

func parseMetaTemplate(text string) ([]MetaColumn, error) {
	var columns []MetaColumn
	for item := range strings.SplitSeq(text, ",") {
		match := metaItem.FindStringSubmatch(strings.TrimSpace(item))
		if match == nil {
			return nil, fmt.Errorf("%q is not ${keyword} or ${keyword[name]}; put commas between them", item)
		}
		keyword, name := strings.ToLower(match[1]), match[2]
		kind := slices.Index(metaKeywords, keyword)
		switch {
		case slices.Contains(unbuiltMetaKeywords, keyword):
			return nil, fmt.Errorf("${%s} %s", match[1], params.NotBuilt)
		case kind < 0 || match[3] != "":
			return nil, fmt.Errorf("unknown keyword in %s%s", match[0], params.Suggest(keyword, metaKeywords))
		case name == "":
			name = keyword
		}
		if slices.ContainsFunc(columns, func(c MetaColumn) bool { return strings.EqualFold(c.Name, name) }) {
			return nil, fmt.Errorf("two columns are named %s; rename one", name)
		}
		columns = append(columns, MetaColumn{Kind: MetaKind(kind), Name: name})
	}
	return columns, nil
}

// A MetaWriter gives the text of the meta columns of one table, for one goroutine at a time.
type MetaWriter struct {
	meta            *Meta
	table           string
	commit, current timeText
	pos             posText
}

// NewWriter returns the writer of one table.
func (m *Meta) NewWriter(table change.TableName) *MetaWriter {
	return &MetaWriter{meta: m, table: strings.ToValidUTF8(table.String(), "\uFFFD")}
}

// Append appends the text of one meta column of entry.
func (w *MetaWriter) Append(dst []byte, kind MetaKind, entry *Entry, now time.Time) []byte {
	switch kind {
	case MetaTable:
		return append(dst, w.table...)
	case MetaOp:
		return append(dst, w.meta.opKeys[entry.Op]...)
	case MetaCommitTime:
		return append(dst, w.commit.of(entry.Record.Tx.CommitTime)...)
	case MetaCurrentTime:
		return append(dst, w.current.of(now)...)
	default:
		return w.pos.append(dst, entry.Pos)
	}
}

// A timeText remembers the last time that it formatted, since many rows in a row share one.
type timeText struct {
	time time.Time
	text []byte
}

func (t *timeText) of(when time.Time) []byte {
	if t.text == nil || !when.Equal(t.time) {
		t.time, t.text = when, when.UTC().AppendFormat(t.text[:0], metaTimeLayout)
	}
	return t.text
}

// A posText remembers the digits of the last pos, since the next nearly always differs only in the last two.
type posText struct {
	pos  change.Pos
	text []byte
}

func (t *posText) append(dst []byte, pos change.Pos) []byte {
	if t.text == nil || pos.Stamp != t.pos.Stamp || pos.Offset/100 != t.pos.Offset/100 {
		t.pos, t.text = pos, pos.AppendDigits(t.text[:0])
	}
	return append(append(dst, t.text[:len(t.text)-2]...), '0'+byte(pos.Offset/10%10), '0'+byte(pos.Offset%10))
}
