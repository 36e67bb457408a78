package pump

import (
	"context"

	"trailgate/dirdat"
	"trailgate/internal/group"
	"trailgate/internal/message"
	"trailgate/params"
)

// Setup is the group.Setup of a pump.
func Setup(p *group.Process) (group.Worker, error) {
	settings, err := params.LoadPump(p.Home.Dir, p.ParamFile(), p.Name)
	if err != nil {
		return nil, err
	}
	if err := p.Adopt(&settings.Common); err != nil {
		return nil, err
	}
	if err := group.CheckOutput(p.Home, p.Group(), settings.Path, settings.Trail, true); err != nil {
		return nil, err
	}
	p.BePatient() // the other home is often started later
	return &worker{process: p, settings: settings}, nil
}

type worker struct {
	process  *group.Process
	settings *params.Pump
}

func (w *worker) Run(ctx context.Context) error {
	g := w.process.Group()
	request := hello{
		Group: g.Name, Generation: g.Generation, Trail: w.settings.Trail,
		FileSize: int64(g.Output.Megabytes) << 20, Known: g.Output.Current,
	}
	l, err := connect(ctx, w.settings.Remote, request, w.showPause)
	if err != nil {
		return err
	}
	defer l.close()
	from, err := w.resumeAt(l)
	if err != nil {
		return err
	}
	s := &sender{process: w.process, link: l}
	if s.in, err = w.process.OpenInput(group.Reading{From: from, Other: s.take}); err != nil {
		return err
	}
	defer func() { _ = s.in.Close() }() // it was only read
	if s.filter, err = newFilter(w, s.in, l); err != nil {
		return err
	}
	s.start, s.asked = s.in.Bookmark(), s.in.Bookmark()
	s.filter.router.CheckpointBefore = func() error { return s.makeDurable(ctx) }

	w.process.Log.Infof(message.SendingBegins, "Sending %s from %v to %s at %s.", g.Input.Trail, from.Position, w.settings.Trail, addressOf(w.settings.Remote))
	if err := w.process.Ready(); err != nil {
		return err
	}
	return s.run(ctx)
}

func (w *worker) resumeAt(l *link) (dirdat.Bookmark, error) {
	opening, err := l.status()
	if err != nil {
		return dirdat.Bookmark{}, err
	}
	if len(opening.Token) > 0 {
		return parseToken(opening.Token)
	}
	if opening.Inherited {
		w.process.Log.Warnf(message.RemoteTrailInUse,
			"Remote trail %s was written by an earlier group or before an ALTER, and %s goes on behind that. Changes that both send are there twice; to avoid that, give %[2]s the EXTSEQNO and EXTRBA at which the earlier run stopped.",
			w.settings.Trail, w.process.Name)
	}
	return w.process.Group().Input.Current, nil
}

func (w *worker) showPause(why string) {
	if why == "" {
		w.process.Log.Infof(message.DiskFreed, "The other home has room again, and sending goes on.")
	} else {
		why = "Sending is paused, and this home's trail is growing. The manager at " + addressOf(w.settings.Remote) + " says: " + why
		w.process.Log.Warnf(message.DiskLow, "%s", why)
	}
	w.process.SetPaused(why)
}
