// Package extract captures a database's committed changes into a trail, and loads
// its tables into the same trail without a gap or an overlap.
//
// The trail's tail is the only checkpoint that counts: each commit in it carries the
// source's token and the state of the tables that changed with it. So every run
// starts the same way, whether after ADD, a stop, a lost connection or a power cut.
//
// One goroutine owns the source and the trail. While it loads, others read rows from
// a snapshot and hand them to it.
package extract

import (
	"context"
	"errors"
	"time"

	"trailgate/dirdat"
	"trailgate/extract/source"
	"trailgate/internal/credentials"
	"trailgate/internal/group"
	"trailgate/internal/mapping"
	"trailgate/internal/message"
	"trailgate/internal/vfs"
	"trailgate/params"
)

// Setup returns the group.Setup of an extract that captures with drivers.
func Setup(drivers source.Drivers) group.Setup {
	return func(p *group.Process) (group.Worker, error) {
		settings, err := params.LoadExtract(p.Home.ParamFile(p.Name), p.Name)
		if err != nil {
			return nil, err
		}
		if err := p.Adopt(&settings.Common); err != nil {
			return nil, err
		}
		if err := group.CheckOutput(p.Home, p.Group(), settings.Path, settings.Trail, false); err != nil {
			return nil, err
		}
		return &worker{process: p, settings: settings, drivers: drivers, pace: defaultPace}, nil
	}
}

type worker struct {
	process  *group.Process
	settings *params.Extract
	drivers  source.Drivers
	pace     pace
	// spaceNeeded is the size of a transaction that the disk had no room for.
	spaceNeeded int64
}

// A pace holds the intervals of an extract, which tests shorten.
type pace struct {
	// sync is the longest that a commit stays unsynced while more keep coming.
	sync time.Duration
	// idlePosition is how often a position is stored that no record came with.
	idlePosition time.Duration
	reconcile    time.Duration
	// round is the time after which a round of loading begins no further table.
	round time.Duration
	// patience is how long a first snapshot may wait for open transactions.
	patience time.Duration
}

var defaultPace = pace{
	sync: 200 * time.Millisecond, idlePosition: time.Second, reconcile: 3 * time.Second,
	round: time.Minute, patience: 5 * time.Second,
}

func (w *worker) Run(ctx context.Context) (err error) {
	trail, err := w.openTrail()
	if err != nil {
		return err
	}
	defer func() { err = firstFailure(err, trail.Close()) }()
	tables := mapping.New(w.settings.Tables, mapping.FromSource)
	tables.Warn = func(text string) { w.process.Log.Warnf(message.ParameterNotice, "%s", text) }
	durable, _ := trail.Durable()
	src, err := w.openSource(ctx, tables, durable.Token)
	if err != nil {
		return err
	}
	// The trail holds all that matters, so an untidy goodbye is no failure.
	defer func() { _ = src.Close() }()

	c := newCapture(ctx, w, trail, src, tables)
	return firstFailure(c.run(ctx, len(durable.Token) == 0), c.finish(ctx))
}

// firstFailure prefers a real error to the mere end of a context.
func firstFailure(first, second error) error {
	if first == nil || errors.Is(first, context.Canceled) && second != nil {
		return second
	}
	return first
}

func (w *worker) openTrail() (*dirdat.Writer, error) {
	g := w.process.Group()
	trail, err := w.process.Home.Trail(g.Output.Trail).Resume(g.Generation, g.Output.Current, int64(g.Output.Megabytes)<<20)
	if _, taken := errors.AsType[*vfs.LockedError](err); taken {
		return nil, message.Finalf(message.TrailTaken, "trail %s is being written by another process; give %s a trail of its own", g.Output.Trail, g.Name)
	}
	if errors.Is(err, dirdat.ErrTakenOver) {
		return nil, message.Finalf(message.TrailTaken,
			"another group has written to trail %s since %s did, so its position there is lost; delete %[2]s and add it again with INITIALLOAD and a trail of its own",
			g.Output.Trail, g.Name)
	}
	return trail, err
}

func (w *worker) openSource(ctx context.Context, tables source.Selection, from source.Token) (source.Source, error) {
	h := w.process.Home
	resolved, err := credentials.Store{FS: h.FS, Dir: h.Path("dircrd")}.Resolve(w.settings.Login)
	if err != nil {
		return nil, err
	}
	login := source.Login{URL: resolved.URL, User: resolved.User, Password: resolved.Password, Home: h.Dir}
	driver, err := w.drivers.For(login)
	if err != nil {
		return nil, err
	}
	homeID, err := h.ID(ctx)
	if err != nil {
		return nil, err
	}
	if len(from) == 0 {
		from = nil
	}
	return driver.Open(ctx, source.Config{
		Login: login, Owner: source.Owner{Home: homeID, Group: w.process.Name}, Tables: tables,
		From: from, Begin: w.process.Group().Capture.Begin, Log: w.process.Log,
	})
}
