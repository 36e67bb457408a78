package files

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"trailgate/internal/message"
	"trailgate/internal/vfs"
	"trailgate/replicat/format"
	"trailgate/replicat/store"
	"trailgate/replicat/target"
	"trailgate/replicat/template"
)

const (
	// Small files share their syncs and checkpoints, in batches of up to this many files and bytes.
	batchFiles = 1024
	batchBytes = 32 << 20

	firstRetry = 100 * time.Millisecond
	lastRetry  = 30 * time.Second
	// triesAtStop is how often a store that is away is tried before a stop leaves its files staged.
	triesAtStop = 3
)

var errGaveUp = errors.New("the store is still away")

// A publisher is the goroutine that converts and publishes the sealed files of the ledger. It alone removes files
// from the front of that list, so the indexes of a batch hold while it works.
type publisher struct {
	formats format.Drivers
	config  target.Config
	dir     stateDir
	ledger  *ledger
	store   store.Store

	// work has a value when the ledger may have more, and changed when the replicat should look again.
	work, changed chan struct{}
	// stopping is closed to end the goroutine once nothing is left, and done when it has ended, with err.
	stopping, done chan struct{}
	cancel         context.CancelFunc
	err            error

	mu sync.Mutex
	// away is why the store is being tried again, if it is.
	away error
}

func startPublisher(s *settings, config target.Config, l *ledger, destination store.Store) *publisher {
	ctx, cancel := context.WithCancel(context.Background())
	p := &publisher{
		formats: s.formats, config: config, dir: l.dir, ledger: l, store: destination, cancel: cancel,
		work: make(chan struct{}, 1), changed: make(chan struct{}, 1), stopping: make(chan struct{}), done: make(chan struct{}),
	}
	go func() {
		if p.err = p.run(ctx); errors.Is(p.err, errGaveUp) {
			p.err = nil
		}
		close(p.done)
		signal(p.changed)
	}()
	return p
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (p *publisher) wake() { signal(p.work) }

// failure returns the error that ended the goroutine, if one has.
func (p *publisher) failure() error {
	if isClosed(p.done) {
		return p.err
	}
	return nil
}

// trouble returns the end of a sentence that says why the store is away, or nothing.
func (p *publisher) trouble() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.away == nil {
		return ""
	}
	return " (" + p.away.Error() + ")"
}

// drain returns when all that is sealed has been published, or the store has stayed away.
func (p *publisher) drain(ctx context.Context) error {
	close(p.stopping)
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *publisher) close() error {
	p.cancel()
	<-p.done
	return p.store.Close()
}

func (p *publisher) run(ctx context.Context) error {
	for {
		// This is asked first, so that what was sealed before the stop is seen below.
		stopping := isClosed(p.stopping)
		if batch := p.nextBatch(); len(batch) > 0 {
			if err := p.deliver(ctx, batch); err != nil {
				return err
			}
			continue
		}
		if stopping {
			return nil
		}
		select {
		case <-p.work:
		case <-p.stopping:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *publisher) nextBatch() []stagedFile {
	saved, _ := p.ledger.current()
	count, bytes := 0, int64(0)
	for ; count < min(len(saved.Sealed), batchFiles); count++ {
		if bytes += saved.Sealed[count].RowBytes; bytes > batchBytes && count > 0 {
			break
		}
	}
	return slices.Clone(saved.Sealed[:count])
}

func (p *publisher) deliver(ctx context.Context, batch []stagedFile) error {
	if err := p.convertAll(ctx, batch); err != nil {
		return err
	}
	for i := range batch {
		if err := p.publish(ctx, batch, i); err != nil {
			return cmp.Or(p.finish(batch[:i]), err)
		}
	}
	return p.finish(batch)
}

// record puts the names and outputs of a batch in the checkpoint.
func (p *publisher) record(batch []stagedFile) error {
	return p.ledger.change(func(c *checkpoint) { copy(c.Sealed, batch) })
}

func (p *publisher) publish(ctx context.Context, batch []stagedFile, i int) error {
	f := &batch[i]
	object := store.Object{Name: f.Name, ID: f.ID.String(), Path: p.dir.output(f.ID)}
	err := p.persist(ctx, object)
	if !errors.Is(err, store.ErrNameTaken) {
		return err
	}
	if f.Renamed || strings.Contains(f.Name, object.ID) {
		return message.Finalf(message.FileNameTaken, "%s exists, and is not as this replicat wrote it; move it away, and it is published again", f.Name)
	}
	// The other file may be gone after a crash, so the new name must be durable before it is used.
	f.Name, f.Renamed = template.WithSuffix(f.Name, "_"+object.ID), true
	if err := p.record(batch); err != nil {
		return err
	}
	p.config.Log.Warnf(message.FileNameTaken, "%s exists, so the file is named %s; ${uuid} in fileNameMappingTemplate keeps names apart.",
		object.Name, f.Name)
	return p.publish(ctx, batch, i)
}

// persist publishes object, and waits for a store that is away.
func (p *publisher) persist(ctx context.Context, object store.Object) error {
	pause, triesLeft := firstRetry, triesAtStop
	for {
		err := p.store.Publish(ctx, object)
		if _, transient := message.Classify(err); !transient {
			if err == nil {
				p.setAway(nil)
			}
			return err
		}
		p.setAway(err)
		stopping := p.stopping
		if isClosed(stopping) {
			if triesLeft--; triesLeft == 0 {
				return errGaveUp
			}
			pause, stopping = firstRetry, nil
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, lastRetry)
		case <-stopping:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *publisher) setAway(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.away == nil && err != nil:
		p.config.Log.Warnf(message.StoreAway, "Files cannot be published for now, and stay staged: %v.", err)
	case p.away != nil && err == nil:
		p.config.Log.Infof(message.StoreBack, "Files are being published again.")
	}
	p.away = err
}

// finish forgets published files, and only then removes them.
func (p *publisher) finish(published []stagedFile) error {
	if len(published) == 0 {
		return nil
	}
	if err := p.ledger.change(func(c *checkpoint) { c.Sealed = c.Sealed[len(published):] }); err != nil {
		return err
	}
	for _, f := range published {
		p.config.Log.Infof(message.FilePublished, "Published %s: %d rows, %d bytes.", f.Name, f.Rows, f.Output.Size)
		if err := errors.Join(vfs.RemoveIfThere(p.config.FS, p.dir.rows(f.ID)), vfs.RemoveIfThere(p.config.FS, p.dir.output(f.ID))); err != nil {
			return err
		}
	}
	signal(p.changed)
	return nil
}
