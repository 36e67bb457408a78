package dirdat

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"trailgate/internal/testkit"
	"trailgate/internal/vfs"
	"trailgate/internal/vfs/vfstest"
)

// A life is a writer and a reader that go through failures together.
type life struct {
	history      history
	trail        Trail
	disk         *vfstest.FS
	acknowledged Durable
	consumer     tally
}

func newLife(h history) *life {
	l := &life{history: h}
	l.trail, l.disk = newTrail()
	return l
}

func (l *life) run() error {
	return l.history.capture(l.trail, &l.acknowledged, func() { _ = l.consumer.catchUp(l.trail) })
}

func (l *life) cutPower(random *rand.Rand) {
	l.disk = l.disk.CutPower(random)
	l.trail.FS = l.disk
}

// check runs to the end. What the consumer has read stays read, so it must have been durable.
func (l *life) check(t *testing.T, story string) {
	t.Helper()
	l.disk.SetFault(nil)
	err := l.run()
	l.cutPower(nil)
	if err = errors.Join(err, l.consumer.catchUp(l.trail)); err != nil {
		t.Fatalf("%s: %v", story, err)
	}
	if want := l.history.lines(len(l.history)); !slices.Equal(want, l.consumer.lines) || !slices.Equal(want, readAll(t, l.trail)) {
		t.Log(story)
		testkit.Equal(t, want, l.consumer.lines)
		testkit.Equal(t, want, readAll(t, l.trail))
	}
}

func TestAKillAtAnyCallAndAPowerCutLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	h := newHistory(1, 14)
	for n := 1; ; n++ {
		l, random := newLife(h), rand.New(rand.NewPCG(uint64(n), 0))
		reached := l.disk.FailCall(n, true)
		if _ = l.run(); !reached() {
			break
		}
		l.cutPower(random)
		// And again, most often within recovery.
		l.disk.FailCall(1+random.IntN(60), true)
		_ = l.run()
		l.cutPower(random)
		l.check(t, fmt.Sprint("killed at call ", n))
	}
}

// After a failed fsync the pages read back from memory, and are lost all the same.
func TestOneFailedCallOfTheWriterLosesNothing(t *testing.T) {
	t.Parallel()
	h := newHistory(2, 14)
	for n := 1; ; n++ {
		l := newLife(h)
		reached := l.disk.FailCall(n, false)
		if _ = h.capture(l.trail, &l.acknowledged, nil); !reached() {
			break
		}
		l.check(t, fmt.Sprint("call ", n, " failed"))
	}
}

func TestManyPowerCutsInOneTrail(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		l, random := newLife(newHistory(seed, 60)), rand.New(rand.NewPCG(seed, 1))
		for range 12 {
			l.disk.FailCall(1+random.IntN(250), true)
			_ = l.run()
			l.cutPower(random)
		}
		l.check(t, fmt.Sprint("seed ", seed))
	}
}

func flip(disk vfs.FS, name string, at int64) {
	f := testkit.Must(disk.OpenFile(name, os.O_RDWR, 0))
	b := []byte{0}
	testkit.Must(f.ReadAt(b, at))
	testkit.Must(f.WriteAt([]byte{b[0] ^ 0x10}, at))
	testkit.Check(f.Close())
}

func TestAFlippedBitAnywhereIsReportedWithItsPlace(t *testing.T) {
	t.Parallel()
	h := newHistory(3, 16)
	trail, disk := h.written()
	want, seqnos := h.lines(len(h)), testkit.Must(trail.Seqnos())
	for _, seqno := range seqnos {
		name := trail.FileName(seqno)
		size := testkit.Must(disk.Size(name))
		if seqno == seqnos[len(seqnos)-1] {
			size -= frameSize // the closing mark, which holds nothing
		}
		for at := range size {
			flip(disk, name, at)
			var c tally
			err := c.catchUp(trail)
			if damage, ok := errors.AsType[*Error](err); !ok || damage.File != name || int64(damage.RBA) > at {
				t.Fatalf("a flip in %s at %d gave %v", name, at, err)
			}
			if !slices.Equal(want[:len(c.lines)], c.lines) {
				t.Fatalf("a flip in %s at %d changed a record", name, at)
			}
			flip(disk, name, at)
		}
	}
}

func TestAWriterRefusesATrailThatLostWhatWasDurable(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		damage func(Trail, Bookmark)
		want   string
	}{
		"cut short": {func(trail Trail, end Bookmark) {
			testkit.Check(testkit.Must(trail.FS.OpenFile(trail.FileName(end.Seqno), os.O_RDWR, 0)).Truncate(int64(end.RBA - 1)))
		}, "but it was durable up to"},
		"damaged":            {func(trail Trail, end Bookmark) { flip(trail.FS, trail.FileName(end.Seqno), int64(end.RBA-1)) }, "the file is damaged"},
		"newest file purged": {func(trail Trail, end Bookmark) { testkit.Check(trail.FS.Remove(trail.FileName(end.Seqno))) }, "but it was durable up to"},
		"all files gone":     {func(trail Trail, _ Bookmark) { removeAll(trail) }, "the trail's files are gone"},
		"another trail": {func(trail Trail, _ Bookmark) {
			removeAll(trail)
			testkit.Check(newHistory(5, 40).capture(trail, &Durable{}, nil))
		}, "belongs to another trail"},
		"taken over": {func(trail Trail, _ Bookmark) {
			w := testkit.Must(trail.Resume(ID{2}, Bookmark{}, 0))
			testkit.Check(errors.Join(w.WriteBlock(&Block{Commit: true, Token: token(1)}), w.Close()))
		}, ErrTakenOver.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			trail, _ := newTrail()
			var acknowledged Durable
			testkit.Check(newHistory(4, 20).capture(trail, &acknowledged, nil))
			c.damage(trail, acknowledged.End)
			_, err := trail.Resume(generation, acknowledged.End, 0)
			testkit.ErrorHas(t, err, c.want)
		})
	}
}

func removeAll(trail Trail) {
	for _, seqno := range testkit.Must(trail.Seqnos()) {
		testkit.Check(trail.FS.Remove(trail.FileName(seqno)))
	}
}

func TestTheTailOutlivesPurgingAndBelongsToItsGeneration(t *testing.T) {
	t.Parallel()
	trail, disk := newTrail()
	loaded := TableState{Name: tables[0].Name, Phase: Loaded, Held: true, Identity: "1", Memo: []byte("m"), Definition: tables[0]}
	w := testkit.Must(trail.Resume(generation, Bookmark{Position: Position{Seqno: 7}}, 1))
	_, err := trail.Resume(generation, Bookmark{}, 0)
	if _, taken := errors.AsType[*vfs.LockedError](err); !taken {
		t.Fatalf("a second writer got %v", err)
	}
	testkit.Check(w.WriteBlock(&Block{Commit: true, Token: token(1), States: []TableState{loaded}}))
	e := smallBlocks(w)
	for i := range 100 { // and never committed
		testkit.Check(e.Append(&newHistory(uint64(i), 30).longest()[0]))
	}
	testkit.Check(w.Close())
	seqnos := testkit.Must(trail.Seqnos())
	testkit.Equal(t, 7, seqnos[0])
	for _, seqno := range seqnos[:len(seqnos)-1] {
		testkit.Check(disk.Remove(trail.FileName(seqno)))
	}

	for id, want := range map[ID]int{generation: 1, {2}: 0} {
		w = testkit.Must(trail.Resume(id, Bookmark{}, 0))
		testkit.Equal(t, []TableState{loaded}, w.Found().Tables)
		testkit.Equal(t, want, count(testkit.Must(w.Durable()).Token))
		testkit.Check(w.Close())
	}
}

func TestPosRisesWhenTheClockFalls(t *testing.T) {
	t.Parallel()
	trail, _ := newTrail()
	h := history{newHistory(1, 30).longest()[:1]}
	var stamps []string
	for _, seconds := range []int64{1000, 50, 2000} {
		w := testkit.Must(trail.OpenWriter(WriterOptions{Now: func() time.Time { return time.Unix(seconds, 0) }}))
		e := NewEncoder(w)
		testkit.Check(errors.Join(h.encode(e, 0), e.Flush(), w.Close()))
		var c tally
		testkit.Check(c.catchUp(trail))
		stamps = append(stamps, c.pos.String())
	}
	testkit.Equal(t, []string{"00000010000000000002", "00000010010000000002", "00000020000000000002"}, stamps)
}

func TestALowDiskLeavesTheWriterUsable(t *testing.T) {
	t.Parallel()
	trail, disk := newTrail()
	disk.SetCapacity(DiskReserve + 50)
	w := testkit.Must(trail.Resume(generation, Bookmark{}, 0))
	block := &Block{Commit: true, Token: token(1), Payload: make([]byte, 100)}
	if _, low := errors.AsType[*LowDiskError](w.WriteBlock(block)); !low {
		t.Fatal("the reserve was used")
	}
	disk.SetCapacity(2 * DiskReserve)
	testkit.Check(errors.Join(w.WriteBlock(block), w.Close()))
	testkit.Equal(t, 1, count(testkit.Must(w.Durable()).Token))
}
