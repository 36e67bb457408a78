package replicat

import (
	"context"
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/internal/group"
	"trailgate/internal/mapping"
	"trailgate/internal/message"
	"trailgate/replicat/target"
)

const (
	// groupBytes ends a group of large rows early, since only between groups can a full target hold up the trail.
	groupBytes = 16 << 20
	// lookEvery is how many records are read between two looks at requests and the clock.
	lookEvery = 1024
	// fullPause is the longest that a full target goes without a Commit.
	fullPause = time.Second
)

// An applier is one run of a replicat, from opening the target to closing it.
type applier struct {
	*worker
	in      *group.Input
	target  target.Target
	mapping *mapping.Mapping
	skips   *group.Skips

	// lanes has the current definition of each source table, under its pointer, and names the same under its name.
	lanes map[*change.Table]*lane
	names map[change.TableName]*lane
	// latest is the lane of the last record, which is likely that of the next.
	latest *lane

	commitTime time.Time
	// recounting says that STATS already has the records that are being read.
	recounting bool
	// awaited is what the target last said that it waits for.
	awaited string
}

func newApplier(w *worker, in *group.Input, destination target.Target, from target.Progress) *applier {
	tables := mapping.New(w.settings.Tables, mapping.FromTrail)
	tables.Warn = func(text string) { w.process.Log.Warnf(message.ParameterNotice, "%s", text) }
	return &applier{
		worker: w, in: in, target: destination, mapping: tables,
		lanes: map[*change.Table]*lane{}, names: map[change.TableName]*lane{}, latest: &lane{},
		commitTime: from.CommitTime, recounting: true,
	}
}

// run applies the trail until stop ends. The target is not interrupted by that: it is asked to stop, between groups.
func (a *applier) run(stop context.Context) error {
	ctx := context.WithoutCancel(stop)
	for stop.Err() == nil {
		if err := a.step(ctx, stop); err != nil {
			return err
		}
	}
	if err := a.target.Stop(ctx); err != nil {
		return err
	}
	return a.checkpoint()
}

// step applies one group, which is empty if the trail is idle or the target full, and then waits if it was.
func (a *applier) step(ctx, stop context.Context) (err error) {
	caughtUp := false
	if a.show(a.target.Full()); a.awaited == "" {
		if caughtUp, err = a.applyGroup(ctx, stop); err != nil {
			return err
		}
	}
	if err := a.commit(ctx); err != nil {
		return err
	}
	if a.in.Poll(); a.in.Due() {
		if err := a.target.Sync(ctx); err != nil {
			return err
		}
		if err := a.checkpoint(); err != nil {
			return err
		}
	}
	switch {
	case a.awaited != "":
		a.awaitTarget(stop)
	case caughtUp:
		_ = a.in.Idle(stop) // its error is that of stop, which run looks at
	}
	return nil
}

// applyGroup reads GROUPTRANSOPS records, and for a target that needs it the rest of the last one's transaction.
func (a *applier) applyGroup(ctx, stop context.Context) (caughtUp bool, _ error) {
	splits := a.target.SplitsTransactions()
	for records, bytes, enough := 1, 0, false; ; records++ {
		record, err := a.in.Next()
		if err == dirdat.ErrCaughtUp { //nolint:errorlint // never wrapped, and this runs for every record
			return true, nil
		}
		if err != nil {
			return false, err
		}
		if err := a.apply(ctx, record); err != nil {
			return false, err
		}
		a.commitTime = record.Tx.CommitTime
		bytes += len(record.Before) + len(record.After)
		if records%lookEvery == 0 {
			a.in.Poll()
			enough = enough || a.in.Due() || stop.Err() != nil || a.target.Full() != ""
		}
		if enough = enough || records >= a.settings.GroupTransOps || bytes >= groupBytes; enough && (record.Last || splits) {
			return false, nil
		}
	}
}

func (a *applier) commit(ctx context.Context) error {
	// The target may make this group durable at once.
	if err := a.skips.Save(); err != nil {
		return err
	}
	progress := target.Progress{Bookmark: a.in.Bookmark(), CommitTime: a.commitTime}
	if err := a.target.Commit(ctx, progress); err != nil {
		return err
	}
	if progress.Bookmark.Compare(a.counted) > 0 {
		a.counted = progress.Bookmark.Position
	}
	a.process.Stats.Commit()
	return nil
}

// checkpoint copies the target's checkpoint to dirchk, which also answers WAIT.
func (a *applier) checkpoint() error {
	durable, ok := a.target.Durable()
	if !ok {
		return nil
	}
	return a.in.Checkpoint(durable.Bookmark, func(g *dirchk.Group) { g.Delivery.Generation = g.Generation })
}

// show has INFO say what a full target waits for, or with "" that it is not full.
func (a *applier) show(awaited string) {
	if awaited == a.awaited {
		return
	}
	if a.awaited = awaited; awaited != "" {
		awaited = "The target is full, and waits for " + awaited + "."
	}
	a.process.SetPaused(awaited)
}

func (a *applier) awaitTarget(stop context.Context) {
	select {
	case <-stop.Done():
	case <-a.target.Changed():
	case <-time.After(fullPause):
	case request := <-a.process.Requests():
		a.in.Take(request)
	}
}
