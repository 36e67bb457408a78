package parquet

import (
	"errors"
	"math"

	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"trailgate/replicat/format/flat"
)

const (
	noFieldID = -1
	noLength  = -1
	// int32Digits is the most digits of a decimal that is stored in 32 bits.
	int32Digits = 9
)

var (
	timeUnits = map[int]schema.TimeUnitType{3: schema.TimeUnitMillis, 6: schema.TimeUnitMicros, 9: schema.TimeUnitNanos}

	errUnknownType = errors.New("unknown type")
)

func nodeOf(field flat.Field) (schema.Node, error) {
	repetition := pq.Repetitions.Optional
	if field.Required {
		repetition = pq.Repetitions.Required
	}
	primitive := func(logical schema.LogicalType, physical pq.Type, length int) (schema.Node, error) {
		return schema.NewPrimitiveNodeLogical(field.Name, repetition, logical, physical, length, noFieldID)
	}
	switch field.Kind {
	case flat.Boolean:
		return primitive(schema.NoLogicalType{}, pq.Types.Boolean, noLength)
	case flat.Long:
		return primitive(schema.NoLogicalType{}, pq.Types.Int64, noLength)
	case flat.Double:
		return primitive(schema.NoLogicalType{}, pq.Types.Double, noLength)
	case flat.Date:
		return primitive(schema.DateLogicalType{}, pq.Types.Int32, noLength)
	case flat.String:
		return primitive(schema.StringLogicalType{}, pq.Types.ByteArray, noLength)
	case flat.Bytes:
		return primitive(schema.NoLogicalType{}, pq.Types.ByteArray, noLength)
	case flat.Timestamp:
		if unit, known := timeUnits[field.Scale]; known {
			return primitive(schema.NewTimestampLogicalType(field.UTC, unit), pq.Types.Int64, noLength)
		}
	case flat.Decimal:
		if field.Precision >= 1 && field.Precision <= flat.MaxPrecision && field.Scale >= 0 && field.Scale <= field.Precision {
			physical, length := decimalStorage(field.Precision)
			return primitive(schema.NewDecimalLogicalType(int32(field.Precision), int32(field.Scale)), physical, length)
		}
	case flat.StringList:
		if element, err := nodeOf(flat.Field{Type: flat.Type{Kind: flat.String}, Required: true}); err == nil && !field.Required {
			return schema.ListOfWithName(field.Name, element, repetition, noFieldID)
		}
	}
	return nil, errUnknownType
}

// decimalStorage chooses the smallest physical type, as Spark does.
func decimalStorage(precision int) (_ pq.Type, length int) {
	switch {
	case precision <= int32Digits:
		return pq.Types.Int32, noLength
	case precision <= flat.MaxShortPrecision:
		return pq.Types.Int64, noLength
	default:
		const signBit = 1
		return pq.Types.FixedLenByteArray, int(math.Ceil((float64(precision)*math.Log2(10) + signBit) / 8))
	}
}
