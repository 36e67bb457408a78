package pump

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"trailgate/dirdat"
	"trailgate/internal/diskroom"
	"trailgate/internal/message"
)

const (
	// syncInterval is the longest that a commit stays unsynced while more keep coming.
	syncInterval = 200 * time.Millisecond
	// heartbeat is how often the sender hears from a collector that has no news. It
	// is well below the shortest TIMEOUT.
	heartbeat = 500 * time.Millisecond
)

// A reception is the collector's side of one connection. One goroutine writes what
// arrives, while another tells the sender what is durable.
type reception struct {
	log    message.Logger
	ctx    context.Context
	cancel context.CancelFunc
	ended  chan struct{} // closed when its seat is free again

	in    *frameReader
	out   *frameWriter
	hello hello

	paused atomic.Pointer[string]
}

// A lostError reports a connection that broke or garbled a frame, of which the sender
// need not be told.
type lostError struct{ error }

func (r *reception) run(trail dirdat.Trail, writer *dirdat.Writer, spaceNeeded *int64) error {
	done := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() { r.report(writer, done) })
	defer reporting.Wait()
	defer close(done)

	guard := diskroom.Guard{Trail: trail, Writer: writer, Waiter: r, Needed: spaceNeeded}
	if err := guard.AwaitNeeded(); err != nil {
		return err
	}
	var blocks blockReceiver
	for synced := time.Now(); ; {
		kind, b, err := r.next(&blocks)
		switch {
		case err != nil:
			return &lostError{err}
		case kind == blockFrame:
			err = guard.WriteBlock(b)
		case kind == rolloverFrame:
			err = writer.Rollover()
		}
		if err != nil {
			return err
		}
		if kind != blockFrame || b.Commit && time.Since(synced) >= syncInterval {
			synced = time.Now()
			writer.StartSync()
		}
	}
}

// next returns the next frame that is not a definition, with its block if it has one.
func (r *reception) next(blocks *blockReceiver) (frameKind, *dirdat.Block, error) {
	for {
		kind, body, err := r.in.frame(maxBlockSize)
		switch {
		case err != nil, kind == syncFrame, kind == rolloverFrame:
			return kind, nil, err
		case kind == blockFrame:
			b, err := blocks.parse(body)
			return kind, b, err
		case kind != definitionFrame:
			return kind, nil, errGarbled
		}
		if err := blocks.define(body); err != nil {
			return kind, nil, err
		}
	}
}

// report sends statuses until done. The first one is the answer to hello.
func (r *reception) report(writer *dirdat.Writer, done <-chan struct{}) {
	earlier := writer.Found().Generation
	s := status{Inherited: !earlier.IsZero() && earlier != r.hello.Generation}
	for {
		durable, err := writer.Durable()
		s.End, s.Token, s.Paused = durable.End, durable.Token, ""
		if why := r.paused.Load(); why != nil {
			s.Paused = *why
		}
		if err != nil { // a sync has failed, and no further block may come to notice it
			s.Failure = failureOf(err)
		}
		if sendMessage(r.out, statusFrame, s) != nil {
			r.cancel()
			return
		}
		select {
		case <-done:
			return
		case <-writer.Synced():
		case <-time.After(heartbeat):
		}
	}
}

// Paused implements diskroom.Waiter.
func (r *reception) Paused(low *dirdat.LowDiskError) {
	why := low.Error() + ". Free some space, or start the trail's readers so that PURGEOLDEXTRACTS can."
	r.log.Warnf(message.DiskLow, "Pump %s is paused, and its own trail is growing: %s", r.hello.Group, why)
	r.paused.Store(&why)
}

// Wait implements diskroom.Waiter.
func (r *reception) Wait() error {
	select {
	case <-r.ctx.Done():
	case <-time.After(heartbeat):
	}
	return r.ctx.Err()
}

// Resumed implements diskroom.Waiter.
func (r *reception) Resumed(dir string) {
	r.log.Infof(message.DiskFreed, "The disk of %s has room again, and pump %s goes on.", dir, r.hello.Group)
	r.paused.Store(nil)
}
