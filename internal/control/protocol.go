// Package control carries the shell's requests to running processes, and tells
// whoever starts a process how that went.
//
// Each process listens on a Unix socket in a directory that only the home's owner
// can enter. A connection carries one Request and one Response, as JSON. Fields
// may be added within a version; a process refuses a request of a later one.
package control

import (
	"time"

	"trailgate/dirdat/change"
	"trailgate/internal/stats"
)

const protocolVersion = 1

// A Command is what a Request asks for.
type Command string

// The commands.
const (
	// Status and Stop are for any process. Stop is answered before the process ends.
	Status Command = "status"
	Stop   Command = "stop"
	// Stats is for a group.
	Stats Command = "stats"
	// Wait is answered when a group has processed all that its source or trail holds now.
	Wait Command = "wait"
	// Reload asks an extract to load the tables that Request.Table matches again.
	Reload Command = "reload"
	// Start asks the manager to start Request.Group, and is answered when that runs or has failed.
	Start Command = "start"
)

// A Request is one command to a process.
type Request struct {
	Version int     `json:"version"`
	Command Command `json:"command"`
	Group   string  `json:"group,omitempty"`
	// Table is a name as params.ParseName reads it.
	Table string `json:"table,omitempty"`
	// Reset makes Stats start the Latest period again.
	Reset bool `json:"reset,omitempty"`
}

// A Response answers a Request, or reports on a start.
type Response struct {
	// Error has one line for each cause. Call returns it as an error too.
	Error string `json:"error,omitempty"`
	// Warnings are those that a process logged while it started.
	Warnings []string `json:"warnings,omitempty"`
	// Tables are those that Reload matched.
	Tables []change.TableName `json:"tables,omitempty"`
	Stats  stats.Report       `json:"stats,omitzero"`
	// Activity is a group's answer to Status, and Port the manager's.
	Activity Activity `json:"activity,omitzero"`
	Port     int      `json:"port,omitempty"`
}

// Activity is what a running group is doing.
type Activity struct {
	// Retrying is the transient error that the group has not yet got past, if any.
	Retrying string `json:"retrying,omitempty"`
	// Waiting has a sentence for each thing that holds up some of the work.
	Waiting []string `json:"waiting,omitempty"`
	// Load is nil unless an extract has tables to load.
	Load *Load `json:"load,omitempty"`
}

// A Load is the progress of an extract's loading.
type Load struct {
	Started time.Time `json:"started"`
	// Tables has those done, the ones being read, and those still to come.
	Tables []TableLoad `json:"tables"`
	// Left estimates the time for the tables begun so far. It is zero when unknown.
	Left time.Duration `json:"left_ns"`
}

// A TableLoad is the progress of one table.
type TableLoad struct {
	Name change.TableName `json:"name"`
	Rows int64            `json:"rows"`
	// Estimate is zero until the table is begun.
	Estimate int64 `json:"estimate"`
	Begun    bool  `json:"begun"`
	Done     bool  `json:"done"`
}
