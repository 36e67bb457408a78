package change

import "slices"

// A TableName is a table's name as its database spells it, without quotes.
// Catalog is empty for a source that has two-part names.
type TableName struct {
	Catalog, Schema, Name string
}

// String joins the parts with dots.
func (n TableName) String() string {
	switch {
	case n.Catalog != "":
		return n.Catalog + "." + n.Schema + "." + n.Name
	case n.Schema != "":
		return n.Schema + "." + n.Name
	default:
		return n.Name
	}
}

// A Table is one definition of a table. It is immutable once shared.
type Table struct {
	Name TableName
	// Identity tells apart tables that have had one name, such as PostgreSQL's
	// OID does. It is empty where the source cannot tell.
	Identity string
	Columns  []Column
	// Key lists, in key order, the indexes in Columns that identify a row. It is
	// empty for a table without a key, in which equal rows are legal.
	Key []int
	// FullImages promises that no image of an update or delete has an Absent column.
	FullImages bool
}

// A Column is one column of a definition.
type Column struct {
	Name string
	// ID survives a rename, and is 0 where the source has no such number.
	ID      uint32
	Type    Type
	NotNull bool
}

// A Type is what a column declares.
type Type struct {
	Kind Kind
	// Element is the kind of an Array's elements. The fields below then describe them.
	Element Kind
	// Size is the bits of an Int or Uint, the digits of a Decimal, or the most
	// characters or bytes of Text or Bytes. It is 0 where there is no bound.
	Size int32
	// Scale is the places of a Decimal that has a Size, and may be negative or
	// exceed Size. For times, timestamps and intervals it is the fraction digits.
	Scale int32
	// Native is the type as the source spells it: numeric(12,2).
	Native string
}

// Equal reports whether t and u are the same definition.
func (t *Table) Equal(u *Table) bool {
	return t == u || t != nil && u != nil &&
		t.Name == u.Name && t.Identity == u.Identity && t.FullImages == u.FullImages &&
		slices.Equal(t.Columns, u.Columns) && slices.Equal(t.Key, u.Key)
}
