package format

import (
	"testing"
	"time"

	"trailgate/dirdat/change"
)

func TestRememberedTextsFollowEachChange(t *testing.T) {
	w := (&Meta{}).NewWriter(change.TableName{})
	for i, pos := range []change.Pos{{}, {Offset: 98}, {Offset: 99}, {Offset: 100}, {Stamp: 1, Offset: 102}, {Stamp: 1, Offset: 2}, {Stamp: 1, Offset: 9_999_999_999}} {
		commit := time.Unix(0, int64(i/2)*1000).UTC()
		entry := &Entry{Pos: pos, Record: &change.Record{Tx: &change.Transaction{CommitTime: commit}}}
		got := w.Append(w.Append(nil, MetaPos, entry, commit), MetaCommitTime, entry, commit)
		if want := pos.String() + commit.Format(metaTimeLayout); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
