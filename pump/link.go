package pump

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/internal/message"
	"trailgate/params"
)

// farewell is how long a stopping sender waits for the collector.
const farewell = 5 * time.Second

// A link is the sender's connection. One goroutine writes to it, while another
// listens for the collector's statuses.
type link struct {
	remote   params.Remote
	conn     net.Conn
	blocks   blockSender
	onPause  func(why string)
	release  func() bool
	listened chan struct{} // closed when listening has ended
	heard    chan struct{} // has a value when a status has come since it was last read

	mu     sync.Mutex
	latest status
	err    error
}

func addressOf(remote params.Remote) string {
	return net.JoinHostPort(remote.Host, strconv.Itoa(remote.Port))
}

// connect returns once the collector has opened the trail.
func connect(ctx context.Context, remote params.Remote, request hello, onPause func(why string)) (*link, error) {
	l := &link{remote: remote, onPause: onPause, listened: make(chan struct{}), heard: make(chan struct{}, 1)}
	var err error
	if l.conn, err = (&net.Dialer{Timeout: remote.Timeout}).DialContext(ctx, "tcp", addressOf(remote)); err != nil {
		return nil, message.Transientf(message.CollectorAway, "cannot reach the manager at %s: %w; start it, or correct RMTHOST and MGRPORT", addressOf(remote), err)
	}
	l.blocks = blockSender{frames: newFrameWriter(l.conn), numbers: map[*change.Table]uint64{}}
	frames := newFrameReader(l.conn)

	abort := context.AfterFunc(ctx, func() { _ = l.conn.Close() })
	err = l.shakeHands(frames, request)
	abort()
	if err != nil {
		_ = l.conn.Close()
		return nil, err
	}
	// A write to a collector that is paused would otherwise outlast STOP.
	l.release = context.AfterFunc(ctx, func() { _ = l.conn.SetWriteDeadline(time.Now().Add(farewell)) })
	go l.listen(frames)
	return l, nil
}

func (l *link) shakeHands(frames *frameReader, request hello) error {
	_ = l.conn.SetReadDeadline(time.Now().Add(l.remote.Timeout)) // fails only if the next call does
	err := sendMessage(l.blocks.frames, helloFrame, request)
	if err == nil {
		err = frames.greeting()
	}
	if err != nil {
		return l.explain(err)
	}
	if l.latest, err = l.receive(frames); err != nil || !l.remote.Compress {
		return err
	}
	return l.blocks.frames.compress()
}

func (l *link) receive(frames *frameReader) (status, error) {
	_ = l.conn.SetReadDeadline(time.Now().Add(l.remote.Timeout))
	s, err := receiveMessage[status](frames, statusFrame)
	if err != nil {
		return s, l.explain(err)
	}
	if f := s.Failure; f != nil {
		return s, &message.Error{Code: f.Code, Transient: f.Transient, Cause: fmt.Errorf("the manager at %s says: %s", addressOf(l.remote), f.Text)}
	}
	return s, nil
}

func (l *link) explain(err error) error {
	address := addressOf(l.remote)
	_, otherVersion := errors.AsType[*versionError](err)
	switch {
	case otherVersion:
		return message.Finalf(message.PeerForeign, "cannot send to %s: %w; upgrade the earlier of the two", address, err)
	case errors.Is(err, errForeignPeer):
		return message.Finalf(message.PeerForeign, "cannot send to %s: %w; give MGRPORT the PORT of the other home's mgr.prm", address, err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return message.Transientf(message.CollectorAway, "the manager at %s has been silent for %v; check that it is Trailgate's and runs, or raise TIMEOUT", address, l.remote.Timeout)
	default:
		return message.Transientf(message.CollectorAway, "the connection to the manager at %s was lost: %w", address, err)
	}
}

func (l *link) listen(frames *frameReader) {
	defer close(l.listened)
	for paused := ""; ; {
		s, err := l.receive(frames)
		l.mu.Lock()
		if l.err = err; err == nil {
			l.latest = s
		}
		l.mu.Unlock()
		if err != nil {
			_ = l.conn.Close() // which ends a write that is held up
			return
		}
		if s.Paused != paused {
			paused = s.Paused
			l.onPause(paused)
		}
		select {
		case l.heard <- struct{}{}:
		default:
		}
	}
}

// status returns the last that was heard, and why no more will be, if so.
func (l *link) status() (status, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest, l.err
}

// WriteBlock implements dirdat.BlockWriter.
func (l *link) WriteBlock(b *dirdat.Block) error { return l.written(l.blocks.WriteBlock(b)) }

// askForSync sends all that is buffered, and has the collector sync it.
func (l *link) askForSync() error { return l.ask(syncFrame) }

func (l *link) ask(kind frameKind) error {
	err := l.blocks.frames.frame(kind, nil)
	if err == nil {
		err = l.blocks.frames.Flush()
	}
	return l.written(err)
}

// await returns when a status satisfies enough, or none can any more.
func (l *link) await(ctx context.Context, enough func(status) bool) error {
	for {
		if s, err := l.status(); enough(s) {
			return nil
		} else if err != nil {
			return err
		}
		select {
		case <-l.heard:
		case <-l.listened:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// written explains a failed write by the collector's last word, if it has one.
func (l *link) written(err error) error {
	if err == nil {
		return nil
	}
	select {
	case <-l.listened:
		_, err = l.status()
		return err
	case <-time.After(time.Second):
		return l.explain(err)
	}
}

func (l *link) close() {
	l.release()
	_ = l.conn.Close()
	<-l.listened
}
