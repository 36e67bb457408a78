package mapping

import "trailgate/internal/expr"

type (
	// An Environment is what @GETENV asks of the process.
	Environment = expr.Environment
	// A Database is what 'DBENVIRONMENT' tells.
	Database = expr.Database
	// A Failure is why a record goes to the exceptions routes, as 'LASTERR' tells it.
	Failure = expr.Failure
)
