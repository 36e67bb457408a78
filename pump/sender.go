package pump

import (
	"context"
	"errors"
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/internal/group"
)

// A sender is one run of a pump: from a connection to a stop or an error.
type sender struct {
	link   *link
	in     *group.Input
	filter *filter

	// start is where this run began, and asked what the collector was last asked to sync.
	start, asked dirdat.Bookmark
}

func (s *sender) run(ctx context.Context) error {
	for ctx.Err() == nil {
		err := s.filter.forward()
		idle := errors.Is(err, dirdat.ErrCaughtUp)
		if err != nil && !idle {
			return err
		}
		s.in.Poll()
		if err := s.tend(ctx, idle); err != nil {
			return err
		}
		if idle {
			_ = s.in.Idle(ctx) // the loop looks at ctx
		}
	}
	return s.finish(ctx)
}

// acknowledgement is how long an idle sender waits to put its last commit in a checkpoint.
const acknowledgement = time.Second

func (s *sender) tend(ctx context.Context, idle bool) error {
	if _, err := s.link.status(); err != nil {
		return err
	}
	due := s.in.Due()
	if idle || due {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if !due {
		return nil
	}
	if idle {
		s.awaitDurable(ctx, acknowledgement)
	}
	return s.checkpoint()
}

func (s *sender) finish(ctx context.Context) error {
	if err := s.flush(); err != nil {
		return err
	}
	s.awaitDurable(context.WithoutCancel(ctx), farewell)
	return s.checkpoint()
}

// flush has all that is committed sent and synced, without waiting for it.
func (s *sender) flush() error {
	if s.filter.committed.Position == s.asked.Position {
		return nil
	}
	s.asked = s.filter.committed
	if err := s.filter.out.Flush(); err != nil {
		return err
	}
	return s.link.askForSync()
}

func (s *sender) awaitDurable(ctx context.Context, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if done, _, err := s.durable(); err != nil || done.Compare(s.asked.Position) >= 0 {
			return
		}
		select {
		case <-s.link.heard:
		case <-s.link.listened:
			return
		case <-ctx.Done():
			return
		}
	}
}

// durable returns how much of the local trail is on the collector's disk, and where
// that ends in the remote trail, which is zero until the first commit.
func (s *sender) durable() (local, remote dirdat.Bookmark, err error) {
	heard, _ := s.link.status() // what was heard holds, whatever happened since
	if len(heard.Token) == 0 {
		return s.start, remote, nil
	}
	local, err = parseToken(heard.Token)
	return local, heard.End, err
}

func (s *sender) checkpoint() error {
	local, remote, err := s.durable()
	if err != nil {
		return err
	}
	return s.in.Checkpoint(local, func(g *dirchk.Group) {
		if !remote.Trail.IsZero() {
			g.Output.Current = remote
		}
	})
}
