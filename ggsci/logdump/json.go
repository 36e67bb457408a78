package logdump

import (
	"encoding/json"
	"errors"
	"time"
	"unicode/utf8"

	"trailgate/dirdat"
	"trailgate/dirdat/change"
)

// A recordLine is one record as JSON. Every value is a string or null, since readers of JSON round numbers.
type recordLine struct {
	Type string `json:"type"`
	dirdat.Position
	State      dirdat.Fate     `json:"state"`
	Op         string          `json:"op"`
	Table      string          `json:"table"`
	CommitTime time.Time       `json:"commit_time"`
	CSN        string          `json:"csn"`
	XID        string          `json:"xid"`
	Origin     string          `json:"origin,omitempty"`
	Pos        string          `json:"pos"`
	Part       string          `json:"part"`
	Flags      []string        `json:"flags,omitempty"`
	Before     json.RawMessage `json:"before,omitempty"`
	After      json.RawMessage `json:"after,omitempty"`
	Tokens     json.RawMessage `json:"tokens,omitempty"`
	DDL        string          `json:"ddl,omitempty"`
	Problem    string          `json:"problem,omitempty"`
}

type damageLine struct {
	Type    string       `json:"type"`
	Seqno   dirdat.Seqno `json:"seqno"`
	RBA     dirdat.RBA   `json:"rba"`
	End     dirdat.RBA   `json:"end"`
	Problem string       `json:"problem"`
}

func (s *session) encode(line any) error {
	encoder := json.NewEncoder(s)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}

func (s *session) writeJSON(it item) error {
	r := it.record
	if r == nil {
		line := damageLine{Type: "damage", Seqno: it.at.Seqno, RBA: it.part.RBA, End: it.part.End, Problem: it.part.Problem}
		if it.part.Torn {
			line.Type = "unfinished"
		}
		return s.encode(line)
	}
	_, part := transactionPart(r)
	line := recordLine{
		Type: "record", Position: it.at, State: it.fate, Op: r.Op.String(), Table: r.Table.Name.String(), CommitTime: r.Tx.CommitTime,
		CSN: string(r.Tx.CSN), XID: string(r.Tx.XID), Origin: string(r.Tx.Origin), Pos: r.Pos.String(), Part: part,
		Flags: flagNames(r.Flags), DDL: r.Statement.Text,
	}
	before, beforeErr := image(r, r.Before)
	after, afterErr := image(r, r.After)
	tokens, tokensErr := split(r.Tokens)
	if err := errors.Join(beforeErr, afterErr, tokensErr); err != nil {
		s.failed, line.Problem = true, err.Error()
		return s.encode(line)
	}
	line.Before = object(len(before), func(i int) (string, change.Value) { return r.Table.Columns[i].Name, before[i] })
	line.After = object(len(after), func(i int) (string, change.Value) { return r.Table.Columns[i].Name, after[i] })
	line.Tokens = object(len(tokens)/2, func(i int) (string, change.Value) { return tokens[2*i].String(), tokens[2*i+1] })
	return s.encode(line)
}

// object keeps its members in order, which a map would not, and leaves out the values that were not logged.
func object(members int, member func(int) (string, change.Value)) json.RawMessage {
	if members == 0 {
		return nil
	}
	text := []byte("{")
	for i := range members {
		name, v := member(i)
		if v.Kind == change.Absent {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		key, _ := json.Marshal(name) // strings always encode
		value, _ := json.Marshal(jsonValue(v))
		text = append(append(append(text, key...), ':'), value...)
	}
	return append(text, '}')
}

func jsonValue(v change.Value) *string {
	if v.Kind == change.Null {
		return nil
	}
	text := v.String()
	if !utf8.ValidString(text) {
		// JSON would replace the odd bytes.
		text = change.Value{Kind: change.Bytes, Data: []byte(text)}.String()
	}
	return &text
}

func (s *session) writeFileHeaderJSON(h *dirdat.FileHeader) error {
	tables := map[string]string{}
	for _, table := range h.Tables {
		tables[table.Name.String()] = phaseNames[table.Phase]
	}
	return s.encode(struct {
		Type           string            `json:"type"`
		Damaged        bool              `json:"damaged,omitempty"`
		Seqno          dirdat.Seqno      `json:"seqno"`
		Trail          dirdat.ID         `json:"trail"`
		Generation     dirdat.ID         `json:"generation"`
		Created        time.Time         `json:"created"`
		Continues      bool              `json:"continues"`
		PreviousLength dirdat.RBA        `json:"previous_length"`
		Tables         map[string]string `json:"tables"`
	}{"header", h.Damaged, h.Seqno, h.Trail, h.Generation, h.Created.UTC(), h.Continues, h.PreviousLength, tables})
}
