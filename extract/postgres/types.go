package postgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgtype"

	"trailgate/dirdat/change"
	"trailgate/extract/postgres/pgoutput"
	"trailgate/extract/postgres/pgtext"
)

const moneyOID = 790

// scalars holds the types that have a kind of their own. All others are their text.
var scalars = map[oid]change.Type{
	pgtype.BoolOID:        {Kind: change.Bool},
	pgtype.Int2OID:        {Kind: change.Int, Size: 16},
	pgtype.Int4OID:        {Kind: change.Int, Size: 32},
	pgtype.Int8OID:        {Kind: change.Int, Size: 64},
	pgtype.OIDOID:         {Kind: change.Uint, Size: 32},
	pgtype.XIDOID:         {Kind: change.Uint, Size: 32},
	pgtype.CIDOID:         {Kind: change.Uint, Size: 32},
	pgtype.XID8OID:        {Kind: change.Uint, Size: 64},
	pgtype.Float4OID:      {Kind: change.Float32},
	pgtype.Float8OID:      {Kind: change.Float64},
	pgtype.NumericOID:     {Kind: change.Decimal},
	moneyOID:              {Kind: change.Decimal, Size: 19},
	pgtype.ByteaOID:       {Kind: change.Bytes},
	pgtype.DateOID:        {Kind: change.Date},
	pgtype.TimeOID:        {Kind: change.Time, Scale: 6},
	pgtype.TimetzOID:      {Kind: change.TimeTZ, Scale: 6},
	pgtype.TimestampOID:   {Kind: change.Timestamp, Scale: 6},
	pgtype.TimestamptzOID: {Kind: change.TimestampTZ, Scale: 6},
	pgtype.IntervalOID:    {Kind: change.Interval, Scale: 6},
	pgtype.UUIDOID:        {Kind: change.UUID},
	pgtype.JSONOID:        {Kind: change.JSON},
	pgtype.JSONBOID:       {Kind: change.JSON},
}

// A columnType is a column's type with its domains taken off.
type columnType struct {
	native string
	// base is the type beneath the column's own domains.
	base oid
	// scalar is base, or the type beneath the elements of an array.
	scalar   oid
	modifier int32
	// delimiter is 0 unless it is an array.
	delimiter byte
}

// resolveTypes walks from each column's type through domains, one array, and the domains
// of its elements. A type that has been dropped since goes by the name that the stream gave.
const resolveTypes = `
WITH RECURSIVE asked AS (
	SELECT place, modifier, coalesce((SELECT oid FROM pg_type WHERE oid = type),
		(SELECT oid FROM pg_type WHERE typname = name AND typnamespace = 'pg_catalog'::regnamespace), 'text'::regtype::oid) AS type
	FROM unnest($1::oid[], $2::int4[], $3::text[]) WITH ORDINALITY AS given (type, modifier, name, place)
), walk (place, depth, base, type, modifier, delimiter) AS (
	SELECT place, 0, type, type, modifier, 0 FROM asked
	UNION ALL
	SELECT place, depth + 1, CASE WHEN typtype = 'd' AND delimiter = 0 THEN typbasetype ELSE base END,
		CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
		CASE WHEN typtype = 'd' AND modifier < 0 THEN typtypmod ELSE modifier END,
		CASE typtype WHEN 'd' THEN delimiter ELSE (SELECT ascii(e.typdelim::text) FROM pg_type e WHERE e.oid = t.typelem) END
	FROM walk JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typoutput = 'array_out'::regproc AND delimiter = 0
)
SELECT DISTINCT ON (place) format_type(asked.type, asked.modifier), base, walk.type, walk.modifier, delimiter
FROM asked JOIN walk USING (place) ORDER BY place, depth DESC`

// resolve returns the type of each column. BaseNames holds what the stream has said of types.
func (db *session) resolve(ctx context.Context, columns []pgoutput.Column, baseNames map[oid]string) ([]columnType, error) {
	types, modifiers, names := make([]oid, len(columns)), make([]int32, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		types[i], modifiers[i], names[i] = c.Type, c.Modifier, baseNames[c.Type]
	}
	return collect(ctx, db, func(t *columnType) []any {
		return []any{&t.native, &t.base, &t.scalar, &t.modifier, &t.delimiter}
	}, resolveTypes, types, modifiers, names)
}

// declare returns what a column of type t holds, and how to read its text.
func (s *server) declare(t columnType) (change.Type, pgtext.Format) {
	declared, known := scalars[t.scalar]
	if !known {
		declared.Kind = change.Text
	}
	declared.Native = t.native
	if t.modifier >= 0 {
		applyModifier(&declared, t.scalar, t.modifier)
	}
	// Before release 15, "char" prints its one byte whatever it is.
	format := pgtext.Format{Delimiter: t.delimiter, AnyBytes: s.anyBytes || t.scalar == pgtype.QCharOID}
	if t.scalar == moneyOID {
		declared.Scale, format.Money, format.MoneyScale = s.moneyScale, true, s.moneyScale
	}
	if t.delimiter != 0 {
		declared.Kind, declared.Element = change.Array, declared.Kind
	}
	format.Kind, format.Element = declared.Kind, declared.Element
	return declared, format
}

func applyModifier(declared *change.Type, scalar oid, modifier int32) {
	const lengthWord = 4 // which the modifiers of variable-length types count in
	switch scalar {
	case pgtype.NumericOID:
		// The scale is the low 11 bits, and has a sign.
		declared.Size, declared.Scale = (modifier-lengthWord)>>16, (modifier-lengthWord)<<21>>21
	case pgtype.VarcharOID, pgtype.BPCharOID:
		declared.Size = modifier - lengthWord
	case pgtype.BitOID, pgtype.VarbitOID:
		declared.Size = modifier
	case pgtype.TimeOID, pgtype.TimetzOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.IntervalOID:
		// An interval keeps its fields in the high half, and all ones here if it gives no precision.
		declared.Scale = min(modifier&0xffff, declared.Scale)
	}
}
