package mapping

import "trailgate/dirdat"

// An Environment is what @GETENV asks of the process. A key whose field is unset is refused when a table is resolved.
type Environment struct {
	// GroupType is EXTRACT or REPLICAT.
	GroupName, GroupType, GroupDescription string
	// Position returns the place in the trail of the record being mapped. A primary extract has none.
	Position func() dirdat.Position
	// Database is the source of a primary extract.
	Database Database
}

// A Database is what 'DBENVIRONMENT' tells.
type Database struct{ Name, Version, User, Server string }

// A Failure is why a record goes to the exceptions routes, as 'LASTERR' tells it.
type Failure struct {
	Number  int
	Message string
	// InMapping makes ERRTYPE MAP, and not DB.
	InMapping bool
}
