// Package store is the contract between the file writer and the places that it publishes to. A store knows nothing
// of records or formats.
//
// Names are paths with slashes. An error is transient, by message.Classify, if the store may come back by itself.
package store

import (
	"context"
	"errors"

	"trailgate/replicat/target"
)

// A Driver takes the properties of one kind of store, whose keys start with prefix, and leaves its faults in them.
type Driver func(setup target.Setup, prefix string) Opener

// An Opener is a store with its settings.
type Opener interface {
	// DefaultFolder is the pathMappingTemplate to use where none is set.
	DefaultFolder() string
	// Open connects, and checks that objects can be created under folder, so that a wrong place or a missing right
	// fails at START. It leaves no object behind.
	Open(ctx context.Context, config target.Config, folder string) (Store, error)
}

// An Object is a finished file on its way to a store.
type Object struct {
	Name string
	// ID is unique to the file, and the same when it is published again after a crash.
	ID string
	// Path is a synced file on Config.FS. Its bytes are the same at each repeat, and are never changed afterwards.
	Path string
}

// ErrNameTaken says that some other object has the name.
var ErrNameTaken = errors.New("another object has that name")

// A Store takes objects from one goroutine at a time.
type Store interface {
	// Publish makes the whole object visible under its name, durably; no reader ever sees a part of it. It replaces
	// nothing: if the name is another object's, it returns ErrNameTaken. Repeating it, after an error or a crash at
	// any step, succeeds and leaves the one object.
	Publish(ctx context.Context, object Object) error
	Close() error
}
