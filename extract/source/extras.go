package source

import (
	"context"

	"trailgate/dirdat/change"
)

// An Exporter is a Driver that can serve a classic load.
type Exporter interface {
	// Export opens a snapshot with no capture behind it, and lists the selected tables. It
	// leaves nothing in the database. Its Transaction has a CSN that the changes which it
	// shows do not exceed, and all later ones do.
	Export(ctx context.Context, config Config) (Snapshot, []change.TableName, error)
}

// A Checker is a Driver that can serve CHECK.
type Checker interface {
	// Check tries what Open and a load would need, and changes nothing. It may run beside an open Source.
	// Without an Owner, it tries what Export would need.
	Check(ctx context.Context, config Config) (*Survey, error)
}

// A Survey is what Check has found.
type Survey struct {
	Database Database
	Tables   []SurveyedTable
}

// A SurveyedTable is a selected table.
type SurveyedTable struct {
	Name change.TableName
	// Refusal says why it cannot be captured or loaded. Without one, Definition is set.
	Refusal    error
	Definition *change.Table
}

// A Database names what a source or a snapshot is connected to, for @GETENV.
type Database struct{ Name, Version, User, Server string }

// A Located is a Source or a Snapshot that knows its Database.
type Located interface{ Database() Database }

// A Fetcher is a Source whose log can lack columns.
type Fetcher interface {
	// Fetch fills those of columns that are absent from the after image of the record which
	// Next has just given, with what the row holds now. If the row has gone, they stay absent.
	Fetch(ctx context.Context, record *change.Record, columns []int) error
}
