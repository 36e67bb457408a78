package postgres

import (
	"encoding/json"
	"slices"
)

const memoVersion = 1

// A memo is what a table was like at one Reconcile. It is stored in trails, as JSON.
type memo struct {
	Version int `json:"v"`
	Table   oid `json:"table"`
	// Publication is its publication's stamp, and Entry its place there, or 0.
	Publication uint32   `json:"publication"`
	Entry       oid      `json:"entry"`
	Key         []int16  `json:"key,omitempty"`
	KeyNames    []string `json:"keyNames,omitempty"`
	LastColumn  int16    `json:"lastColumn"`
	ColumnStamp int64    `json:"columnStamp"`
	// Files holds the file of each leaf.
	Files map[oid]oid `json:"files"`
}

func newMemo(t *table, publication uint32, entry oid) *memo {
	m := &memo{
		Version: memoVersion, Table: t.oid, Publication: publication, Entry: entry, Key: t.key.columns, KeyNames: t.key.names,
		LastColumn: t.lastColumn, ColumnStamp: t.columnStamp, Files: map[oid]oid{},
	}
	for _, leaf := range t.leaves() {
		m.Files[leaf.oid] = leaf.file
	}
	return m
}

// decodeMemo returns nil for what it cannot read, so that the table is loaded again.
func decodeMemo(encoded []byte) *memo {
	var m memo
	if json.Unmarshal(encoded, &m) != nil || m.Version != memoVersion {
		return nil
	}
	return &m
}

func (m *memo) encode() []byte {
	encoded, _ := json.Marshal(m) // numbers and strings cannot fail
	return encoded
}

func (m *memo) sameKey(other *memo) bool { return slices.Equal(m.Key, other.Key) }
