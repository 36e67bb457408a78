package vfs

import "github.com/fsnotify/fsnotify"

type osWatcher struct {
	*fsnotify.Watcher
	changed chan struct{}
}

func (w *osWatcher) Changed() <-chan struct{} { return w.changed }

// Watch implements FS.
func (OS) Watch(dir string) (Watcher, error) {
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	if err := notifier.Add(dir); err != nil {
		_ = notifier.Close()
		return nil, err
	}
	w := &osWatcher{Watcher: notifier, changed: make(chan struct{}, 1)}
	go w.forward()
	return w, nil
}

func (w *osWatcher) forward() {
	for open := true; open; {
		select {
		case _, open = <-w.Events:
		case _, open = <-w.Errors: // an overflow, which stands for many events
		}
		select {
		case w.changed <- struct{}{}:
		default:
		}
	}
}
