package group

import (
	"context"
	"errors"
	"slices"
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/internal/control"
)

// An Input is the trail that a pump or a replicat reads. To the Reader it adds
// BEGIN, lag, and the goals of WAIT. One goroutine calls it:
//
//	record, err := in.Next()  // until dirdat.ErrCaughtUp; then in.Idle(ctx)
//	in.Poll()                 // every thousand records or so, and after ErrCaughtUp
//	if in.Due() { make all durable; in.Checkpoint(in.Bookmark(), nil) }
type Input struct {
	*dirdat.Reader
	process  *Process
	trail    dirdat.Trail
	interval time.Duration

	// While seeking, records before began, or before begin if that is nil, are passed over.
	seeking bool
	begin   time.Time
	began   *dirdat.Position

	recordTime   time.Time
	caughtUp     bool
	checkpointed time.Time
	goals        []goal
}

// A goal is one WAIT. Once reached, it is met by a checkpoint at or after at.
type goal struct {
	request *Request
	at      dirdat.Position
	reached bool
}

// OpenInput starts reading after from: the place that the group's output has
// stored for this generation, or else Group().Input.Current. Interval is CHECKPOINTSECS.
func (p *Process) OpenInput(from dirdat.Bookmark, interval time.Duration) (*Input, error) {
	saved := p.Group()
	in := &Input{
		process: p, trail: p.Home.Trail(saved.Input.Trail), interval: min(interval, IdleCheckpoint),
		seeking: !saved.Input.Begin.IsZero(), begin: saved.Input.Begin, began: saved.Input.Began,
		recordTime: saved.RecordTime, checkpointed: time.Now(),
	}
	if in.seeking && from == (dirdat.Bookmark{}) {
		// Files that were purged before the time began hold nothing that is wanted.
		if seqnos, _ := in.trail.Seqnos(); len(seqnos) > 0 {
			if oldest, err := in.trail.Stat(seqnos[0]); err == nil && !oldest.Created.After(in.begin) {
				from.Seqno = seqnos[0]
			}
		}
	}
	if err := p.save(func(g *dirchk.Group) { g.Input.Startup = from.Position }); err != nil {
		return nil, err
	}
	in.Reader = in.trail.Open(from)
	// A trail that is missing, damaged or another one should fail START.
	if _, _, err := in.Reader.Block(); err != nil && !errors.Is(err, dirdat.ErrCaughtUp) {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

// Next is Reader.Next, from where BEGIN says.
func (in *Input) Next() (*change.Record, error) {
	for {
		record, err := in.Reader.Next()
		if in.caughtUp = err == dirdat.ErrCaughtUp; err != nil { //nolint:errorlint // never wrapped, and this runs for every record
			return nil, err
		}
		if in.seeking {
			if err := in.seek(record); err != nil {
				return nil, err
			}
		}
		if !in.seeking {
			in.recordTime = record.Tx.CommitTime
			return record, nil
		}
	}
}

func (in *Input) seek(record *change.Record) error {
	at := in.Position()
	if in.began != nil {
		in.seeking = at.Compare(*in.began) < 0
		return nil
	}
	if in.seeking = record.Tx.CommitTime.Before(in.begin); in.seeking {
		return nil
	}
	// Commit times do not always rise, so a restart must not judge by them again.
	return in.process.save(func(g *dirchk.Group) { g.Input.Began = &at })
}

// Block is Reader.Block. No block is whole until the place of BEGIN has been found.
func (in *Input) Block() (b *dirdat.Block, whole bool, err error) {
	b, whole, err = in.Reader.Block()
	if in.caughtUp = errors.Is(err, dirdat.ErrCaughtUp); err == nil && !b.CommitTime.IsZero() {
		in.recordTime = b.CommitTime
	}
	return b, whole && !in.seeking, err
}

// Poll takes a request, if one is waiting.
func (in *Input) Poll() {
	select {
	case request := <-in.process.requests:
		in.Take(request)
	default:
	}
}

// Take takes a request that the caller has received from Process.Requests.
func (in *Input) Take(request *Request) {
	if request.Command != control.Wait {
		request.Reply(control.Response{}, control.Unknown(request.Request))
		return
	}
	end, err := in.trail.End()
	if err != nil {
		request.Reply(control.Response{}, err)
		return
	}
	in.goals = append(in.goals, goal{request: request, at: end})
	in.caughtUp = false // more may have come since the reader last looked
}

// Idle waits, after dirdat.ErrCaughtUp, until there may be something to do, and for
// a second at the most. It returns the error of ctx.
func (in *Input) Idle(ctx context.Context) error {
	if slices.ContainsFunc(in.goals, func(g goal) bool { return !g.reached }) {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
	case <-in.Changed():
	case <-time.After(time.Second):
	case request := <-in.process.requests:
		in.Take(request)
	}
	return ctx.Err()
}

// Due reports whether it is time for a checkpoint, or a WAIT needs one.
func (in *Input) Due() bool {
	due := time.Since(in.checkpointed) >= in.interval
	here := in.Bookmark().Position
	for i := range in.goals {
		if g := &in.goals[i]; !g.reached && (in.caughtUp || here.Compare(g.at) >= 0) {
			g.at, g.reached = here, true
		}
		due = due || in.goals[i].reached
	}
	return due
}

// Checkpoint records that all up to done is durable at the group's output, together
// with whatever edit, if set, changes. It answers each WAIT that this meets.
func (in *Input) Checkpoint(done dirdat.Bookmark, edit func(*dirchk.Group)) error {
	err := in.process.Checkpoint(func(g *dirchk.Group) {
		g.Input.Current, g.RecordTime, g.Lag = done, in.recordTime, 0
		if !in.caughtUp && !in.recordTime.IsZero() {
			g.Lag = max(time.Since(in.recordTime), 0)
		}
		if edit != nil {
			edit(g)
		}
	})
	if err != nil {
		return err
	}
	in.checkpointed = time.Now()
	in.goals = slices.DeleteFunc(in.goals, func(g goal) bool {
		met := g.reached && done.Compare(g.at) >= 0
		if met {
			g.request.Reply(control.Response{}, nil)
		}
		return met || g.request.Abandoned()
	})
	return nil
}
