package dirdat

import "sync"

// Durable is the last commit that a power cut cannot take back.
type Durable struct {
	End Bookmark
	// Token is empty before the first commit of the writer's generation. It is never changed.
	Token []byte
}

// A syncer groups the syncs asked for while one is running into one more.
type syncer struct {
	running       sync.WaitGroup
	active, again bool // under Writer.mu
	done          chan struct{}
}

// Durable returns what has been synced, and the writer's final error if it has one.
func (w *Writer) Durable() (Durable, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.durable, w.err
}

// Sync makes every block written so far durable.
func (w *Writer) Sync() error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	return w.syncLocked()
}

func (w *Writer) syncLocked() error {
	w.mu.Lock()
	file, size, reached := w.file, w.size, Durable{End: w.tail.End, Token: w.tail.Token}
	needless, err := w.synced == size, w.err
	w.mu.Unlock()
	if err != nil {
		return err
	}
	if !needless {
		if err := file.Sync(); err != nil {
			return w.fail(err)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.synced, w.durable = size, reached
	return nil
}

// StartSync has every block written so far synced in the background, so that the
// writing goroutine, which calls it, goes on meanwhile.
func (w *Writer) StartSync() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.syncer.again = true; !w.syncer.active {
		w.syncer.active = true
		w.syncer.running.Go(w.syncWhileAsked)
	}
}

// Synced has a value when a background sync has ended since it was last read.
// Durable tells how.
func (w *Writer) Synced() <-chan struct{} { return w.syncer.done }

func (w *Writer) syncWhileAsked() {
	for {
		w.mu.Lock()
		asked := w.syncer.again
		w.syncer.active, w.syncer.again = asked, false
		w.mu.Unlock()
		if !asked {
			return
		}
		_ = w.Sync() // kept as the writer's final error
		select {
		case w.syncer.done <- struct{}{}:
		default:
		}
	}
}
