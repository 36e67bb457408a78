package pgoutput

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	one   = "\x00\x00\x00\x00\x00\x00\x00\x01"
	two   = "\x00\x00\x00\x00\x00\x00\x00\x02"
	seven = "\x00\x00\x00\x07"
	tuple = "\x00\x03t\x00\x00\x00\x02abnu"
)

var fields = []Field{{State: Present, Text: []byte("ab")}, {State: Null}, {State: Unchanged}}

var messages = map[string]Message{
	"B" + one + two + seven:                 {Kind: Begin, LSN: 1, CommitTime: 2, XID: 7},
	"C\x00" + one + two + one:               {Kind: Commit, LSN: 2, CommitTime: 1},
	"O" + one + "far\x00":                   {Kind: Origin, Name: []byte("far")},
	"Y" + seven + "\x00int4\x00":            {Kind: Type, OID: 7, Name: []byte("int4")},
	"I" + seven + "N" + tuple:               {Kind: Insert, OID: 7, New: fields},
	"U" + seven + "N" + tuple:               {Kind: Update, OID: 7, New: fields},
	"U" + seven + "K" + tuple + "N" + tuple: {Kind: Update, OID: 7, Old: fields, New: fields},
	"D" + seven + "O" + tuple:               {Kind: Delete, OID: 7, Old: fields},
	"T\x00\x00\x00\x02\x01" + seven + seven: {Kind: Truncate, Truncated: []uint32{7, 7}},
	"R" + seven + "s\x00t\x00d\x00\x01\x01id\x00" + seven + "\xff\xff\xff\xff": {
		Kind: Relation, OID: 7, Schema: []byte("s"), Name: []byte("t"), Identity: 'd', Columns: []Column{{Name: "id", InIdentity: true, Type: 7, Modifier: -1}},
	},
}

func TestMessageIsDecodedOnlyWhenWhole(t *testing.T) {
	for data, want := range messages {
		var got Message
		if err := got.Decode([]byte(data)); err != nil {
			t.Errorf("%q: %v", data, err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%q (-want +got):\n%s", data, diff)
		}
		for size := range len(data) {
			if got.Decode([]byte(data[:size])) == nil {
				t.Errorf("the first %d bytes of %q passed", size, data)
			}
		}
	}
}

func TestUnknownKindOfMessageOrFieldIsAStop(t *testing.T) {
	for _, data := range []string{
		"S" + seven + "\x01", // a piece of a transaction that may yet be aborted
		"P",
		"I" + seven + "N\x00\x01b\x00\x00\x00\x01\x01", // a binary value
		"I" + seven + "K" + tuple,
		"D" + seven + "N" + tuple,
	} {
		if new(Message).Decode([]byte(data)) == nil {
			t.Errorf("%q passed", data)
		}
	}
}

func FuzzDecodeRefusesLeftoverBytes(f *testing.F) {
	for data := range messages {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var m Message
		if m.Decode(data) == nil && m.Decode(append(data, 0)) == nil {
			t.Errorf("%q passed with and without a further byte", data)
		}
	})
}
