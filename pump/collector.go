package pump

import (
	"context"
	"errors"
	"io"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/internal/home"
	"trailgate/internal/message"
	"trailgate/internal/vfs"
	"trailgate/params"
)

// helloPatience is how long a connection may stay without saying what it wants.
const helloPatience = 30 * time.Second

// A Collector writes the trails that other homes' pumps send. A peer can write
// nothing but trail files, in dirdat and the directories of ALLOWOUTPUTDIR.
type Collector struct {
	home    home.Home
	globals *params.Globals
	log     message.Logger

	mu    sync.Mutex
	seats map[string]*seat // by the trail's path
}

// A seat is the right to write one trail.
type seat struct {
	holder *reception
	// spaceNeeded belongs to the holder. See diskroom.Guard.
	spaceNeeded int64
}

// NewCollector returns the collector of a home.
func NewCollector(h home.Home, globals *params.Globals, log message.Logger) *Collector {
	return &Collector{home: h, globals: globals, log: log, seats: map[string]*seat{}}
}

// Serve takes one pump's blocks until its connection or ctx ends, and closes conn.
// Any number of calls may run at once.
func (c *Collector) Serve(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	r := &reception{
		log: c.log, ctx: ctx, cancel: cancel, ended: make(chan struct{}),
		in: newFrameReader(conn), out: newFrameWriter(conn),
	}

	_ = conn.SetDeadline(time.Now().Add(helloPatience)) // fails only if the next call does
	err := r.in.greeting()
	if _, otherVersion := errors.AsType[*versionError](err); otherVersion {
		c.log.Warnf(message.PeerForeign, "The pump at %v was refused: %v; upgrade the earlier of the two.", conn.RemoteAddr(), err)
		_ = r.out.Flush() // our greeting tells it the same
		linger(conn)
	}
	if err == nil {
		r.hello, err = receiveMessage[hello](r.in, helloFrame)
	}
	if err != nil {
		return // a port scan or a health check is not worth a line in the log
	}
	_ = conn.SetDeadline(time.Time{})

	if r.hello.Check {
		var answer status
		if err := c.checkPath(c.home.Path(r.hello.Trail)); err != nil {
			answer.Failure = failureOf(err)
		}
		_ = sendMessage(r.out, statusFrame, answer) // else CHECK finds the connection lost
		return
	}
	peer := "Pump " + r.hello.Group + " at " + conn.RemoteAddr().String()
	err = c.receive(r, peer)
	if _, lost := errors.AsType[*lostError](err); lost || ctx.Err() != nil {
		c.log.Infof(message.PumpGone, "%s is no longer connected.", peer)
		return
	}
	c.log.Warnf(message.PumpRefused, "%s was turned away: %v.", peer, err)
	_ = conn.SetDeadline(time.Now().Add(farewell))
	_ = sendMessage(r.out, statusFrame, status{Failure: failureOf(err)}) // else it learns at its next attempt
	linger(conn)
}

// linger reads until the peer hangs up. Closing with data unread would reset the
// connection, and take our last frame with it.
func linger(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

func (c *Collector) receive(r *reception, peer string) (err error) {
	trail := c.home.Trail(r.hello.Trail)
	if err := c.checkPath(trail.Path); err != nil {
		return err
	}
	s, err := c.takeSeat(trail.Path, r)
	if err != nil {
		return err
	}
	defer c.leaveSeat(s)
	writer, err := openWriter(trail, r.hello)
	if err != nil {
		return err
	}
	// A failed write or sync comes again from Close, and outranks the lost connection that it led to.
	defer func() {
		if closeErr := writer.Close(); closeErr != nil {
			err = closeErr
		}
	}()
	c.log.Infof(message.PumpConnected, "%s is writing %s.", peer, c.home.TrailName(trail.Path))
	return r.run(trail, writer, &s.spaceNeeded)
}

func (c *Collector) checkPath(path string) error {
	dir := filepath.Dir(path)
	holds := func(allowed string) bool {
		within, err := filepath.Rel(c.home.Path(allowed), dir)
		return err == nil && filepath.IsLocal(within)
	}
	if !holds("dirdat") && !slices.ContainsFunc(c.globals.AllowOutputDirs, holds) {
		return message.Finalf(message.RemotePathDenied, "pumps may not write in %s; name a trail in ./dirdat, or put ALLOWOUTPUTDIR %[1]s in %s and restart that manager",
			dir, c.globals.Path)
	}
	groups, _ := c.home.Groups().List() // the trail's lock and generation guard against any that cannot be read
	for _, g := range groups {
		if g.Kind == dirchk.Extract && g.Output.Trail != "" && c.home.Path(g.Output.Trail) == path {
			return message.Finalf(message.RemoteTrailTaken, "trail %s belongs to that home's EXTRACT %s; give RMTTRAIL another name", g.Output.Trail, g.Name)
		}
	}
	return nil
}

// takeSeat ends the connection that the same pump has left behind, if there is one.
func (c *Collector) takeSeat(path string, r *reception) (*seat, error) {
	for {
		c.mu.Lock()
		if c.seats[path] == nil {
			c.seats[path] = &seat{}
		}
		s := c.seats[path]
		old := s.holder
		if old == nil {
			s.holder = r
		}
		c.mu.Unlock()

		if old == nil {
			return s, nil
		}
		if old.hello.Generation != r.hello.Generation {
			return nil, message.Finalf(message.RemoteTrailTaken, "trail %s is being written by another pump, %s; give each pump a RMTTRAIL of its own",
				r.hello.Trail, old.hello.Group)
		}
		old.cancel()
		<-old.ended
	}
}

func (c *Collector) leaveSeat(s *seat) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(s.holder.ended)
	s.holder = nil
}

func openWriter(trail dirdat.Trail, request hello) (*dirdat.Writer, error) {
	open := func() (*dirdat.Writer, error) {
		return trail.Resume(request.Generation, request.Known, request.FileSize)
	}
	if request.Load != "" {
		open = func() (*dirdat.Writer, error) {
			return trail.OpenWriter(dirdat.WriterOptions{Generation: request.Generation, FileSize: request.FileSize, Load: request.Load})
		}
	}
	writer, err := open()
	if _, taken := errors.AsType[*vfs.LockedError](err); taken {
		return nil, message.Finalf(message.RemoteTrailTaken, "trail %s is being written by another process; give RMTTRAIL another name", request.Trail)
	}
	if errors.Is(err, dirdat.ErrTakenOver) {
		return nil, message.Finalf(message.RemoteTrailTaken, "another group has written to trail %s since %s did, so its position there is lost; add it again with a RMTTRAIL of its own",
			request.Trail, request.Group)
	}
	return writer, err
}
