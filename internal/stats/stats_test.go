package stats

import (
	"testing"
	"time"

	"trailgate/dirdat/change"
	"trailgate/internal/testkit"
)

func TestPeriodsStartAgainByTheLocalClock(t *testing.T) {
	now := time.Date(2026, 3, 1, 22, 50, 0, 0, time.FixedZone("India", 19800))
	s := NewSet(func() time.Time { return now })
	counter := s.Counter(change.TableName{Name: "a"}, change.TableName{Name: "b"})
	insertAfter := func(wait time.Duration, reset bool) (inserts [PeriodCount]uint64) {
		now = now.Add(wait)
		counter.Add(change.Insert, 1)
		s.Commit()
		for period, counts := range s.Report(reset).Tables[0].Counts {
			inserts[period] = counts.Inserts
		}
		return inserts
	}
	testkit.Equal(t, [...]uint64{1, 1, 1, 1}, insertAfter(0, false))
	testkit.Equal(t, [...]uint64{2, 2, 1, 2}, insertAfter(10*time.Minute, true))
	testkit.Equal(t, [...]uint64{3, 3, 2, 1}, insertAfter(59*time.Minute, false))
	testkit.Equal(t, [...]uint64{4, 1, 1, 2}, insertAfter(time.Minute, false))
}

func TestOnlyCommittedRecordsCount(t *testing.T) {
	s := NewSet(time.Now)
	counter := s.Counter(change.TableName{}, change.TableName{})
	counter.Count(&change.Record{Op: change.Insert})
	s.Rollback()
	for op := change.Insert; op < change.OpCount; op++ {
		counter.Count(&change.Record{Op: op})
	}
	counter.Count(&change.Record{Op: change.Update, Flags: change.Upsert})
	testkit.Equal(t, 0, len(s.Report(false).Tables))
	s.Commit()
	testkit.Equal(t, Counts{Inserts: 1, Updates: 2, Deletes: 1, Upserts: 1, Truncates: 2, DDL: 1}, s.Report(false).Tables[0].Counts[Total])
}
