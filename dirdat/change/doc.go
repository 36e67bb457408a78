// Package change is the record model that every stage shares: what a source
// yields, a trail stores and a target applies.
//
// A [Row] is a run of encoded values, one for each column of its [Table]. Each
// value says what it is, so a stage that only routes a record never decodes it,
// and one that does needs no memory. A column is a value, [Null] or [Absent]
// (not logged by the source), and the three are never confused.
//
// Encodings are canonical: two values of one column are the same exactly when
// their kinds and bytes are. docs/trail-format.md draws the bytes.
//
// Encoders append and decoders borrow. A [Table] is immutable once shared, and
// a new definition is a new pointer, so per-table work is cached by pointer.
package change
