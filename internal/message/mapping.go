package message

// Messages of TABLE and MAP, in any group.
const (
	BadMapping      Code = "TG-07001" // a statement does not fit a table's definition
	FilterUndecided Code = "TG-07002"
	FilterRaised    Code = "TG-07003" // RAISEERROR
	InvalidValue    Code = "TG-07004"
	ColumnNotLogged Code = "TG-07005" // of a key, or of a row that enters a range
	RowMisshapen    Code = "TG-07006" // an image does not fit its definition
)
