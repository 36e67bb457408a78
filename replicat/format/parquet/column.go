package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"trailgate/replicat/format/flat"
)

// A column gathers the values of one field for a batch of rows.
type column struct {
	flat.Field
	cellSize int

	// Values of 8 bytes are in words, and all others in cells, which borrow from the batch.
	words []int64
	cells []pq.ByteArray
	// These are Parquet's definition and repetition levels, and nil where the field needs none.
	defined, repeated []int16

	// What the library takes for the other physical types is kept for reuse.
	booleans []bool
	narrow   []int32
	doubles  []float64
	fixed    []pq.FixedLenByteArray
}

// The definition levels of an optional field. A list is never empty, so its level 1 does not occur.
const (
	levelNull    = 0
	levelValue   = 1
	levelElement = 2
)

func (c *column) reset() {
	clear(c.cells) // they may hold on to the batch of a huge row
	clear(c.fixed)
	c.words, c.cells, c.defined, c.repeated = c.words[:0], c.cells[:0], c.defined[:0], c.repeated[:0]
}

// take adds the first cell of rows, and returns the rest.
func (c *column) take(rows []byte) ([]byte, error) {
	cell, rest, err := flat.CutCell(rows)
	switch {
	case err != nil:
		return nil, err
	case cell == nil && c.Required, cell != nil && c.cellSize != 0 && len(cell) != c.cellSize:
		return nil, flat.ErrMalformed
	case c.cellSize == 0 && c.Kind == flat.StringList:
		return rest, c.takeList(cell)
	case cell == nil:
		c.defined = append(c.defined, levelNull)
		return rest, nil
	case c.cellSize == 8:
		c.words = append(c.words, int64(binary.LittleEndian.Uint64(cell)))
	default:
		c.cells = append(c.cells, cell)
	}
	if !c.Required {
		c.defined = append(c.defined, levelValue)
	}
	return rest, nil
}

func (c *column) takeList(list []byte) error {
	if list == nil {
		c.defined, c.repeated = append(c.defined, levelNull), append(c.repeated, 0)
		return nil
	}
	for repeated := int16(0); repeated == 0 || len(list) > 0; repeated = 1 {
		element, rest, err := flat.CutCell(list)
		if err != nil || element == nil {
			return flat.ErrMalformed
		}
		c.cells, c.defined, c.repeated = append(c.cells, element), append(c.defined, levelElement), append(c.repeated, repeated)
		list = rest
	}
	return nil
}

// hasLongValue reports whether the batch has a value beyond the size that Parquet's statistics hold.
func (c *column) hasLongValue() bool {
	return slices.ContainsFunc(c.cells, func(cell pq.ByteArray) bool { return len(cell) > int(pq.DefaultMaxStatsSize) })
}

// repeats reports whether the batch has enough equal values that a dictionary is likely to pay. Even a tenth of a few
// hundred rows means that the column has no more than some thousands of different ones.
func (c *column) repeats() bool {
	const sampleSize = 2048
	if c.Kind == flat.Boolean || c.Kind == flat.StringList || c.hasLongValue() {
		return false
	}
	words, cells := c.words[:min(len(c.words), sampleSize)], c.cells[:min(len(c.cells), sampleSize)]
	seenWords, seenCells := map[int64]bool{}, map[string]bool{}
	for _, word := range words {
		seenWords[word] = true
	}
	for _, cell := range cells {
		if !seenCells[string(cell)] {
			seenCells[string(cell)] = true
		}
	}
	return 10*(len(seenWords)+len(seenCells)) < 9*(len(words)+len(cells))
}

func (c *column) write(chunk file.ColumnChunkWriter) (err error) {
	switch w := chunk.(type) {
	case *file.Int64ColumnChunkWriter:
		_, err = w.WriteBatch(c.words, c.defined, nil)
	case *file.ByteArrayColumnChunkWriter:
		_, err = w.WriteBatch(c.cells, c.defined, c.repeated)
	case *file.Int32ColumnChunkWriter:
		c.narrow = converted(c.narrow, c.words, func(word int64) int32 { return int32(word) })
		_, err = w.WriteBatch(c.narrow, c.defined, nil)
	case *file.Float64ColumnChunkWriter:
		c.doubles = converted(c.doubles, c.words, func(word int64) float64 { return math.Float64frombits(uint64(word)) })
		_, err = w.WriteBatch(c.doubles, c.defined, nil)
	case *file.BooleanColumnChunkWriter:
		c.booleans = converted(c.booleans, c.cells, func(cell pq.ByteArray) bool { return cell[0] != 0 })
		_, err = w.WriteBatch(c.booleans, c.defined, nil)
	case *file.FixedLenByteArrayColumnChunkWriter:
		signBytes := c.cellSize - w.Descr().TypeLength()
		c.fixed = converted(c.fixed, c.cells, func(cell pq.ByteArray) pq.FixedLenByteArray { return pq.FixedLenByteArray(cell[signBytes:]) })
		_, err = w.WriteBatch(c.fixed, c.defined, nil)
	default:
		err = fmt.Errorf("%w: field %q", errUnknownType, c.Name)
	}
	return err
}

// converted returns the result of convert for each value, in the memory of reuse.
func converted[From, To any](reuse []To, values []From, convert func(From) To) []To {
	reuse = reuse[:0]
	for _, v := range values {
		reuse = append(reuse, convert(v))
	}
	return reuse
}
