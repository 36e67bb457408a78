package group

import (
	"context"
	"fmt"
	"time"

	"trailgate/internal/message"
)

// Suspend returns after SEND … RESUME, or with the error of ctx. The caller has made its work durable.
func (p *Process) Suspend(ctx context.Context) error {
	resumed := make(chan struct{})
	why := "It is suspended by EVENTACTIONS; SEND " + p.title() + ", RESUME lets it go on."
	p.mu.Lock()
	p.resumed, p.paused = resumed, why
	p.mu.Unlock()
	defer func() { _ = p.resume() }() // it may have been resumed already
	p.Log.Infof(message.EventActed, "%s", why)
	for {
		select {
		case <-resumed:
			p.Log.Infof(message.EventActed, "%s is resumed.", p.title())
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(IdleCheckpoint):
			if err := p.Checkpoint(nil); err != nil {
				return err
			}
		}
	}
}

func (p *Process) resume() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resumed == nil {
		return fmt.Errorf("%s is not suspended", p.Name)
	}
	close(p.resumed)
	p.resumed, p.paused = nil, ""
	return nil
}
