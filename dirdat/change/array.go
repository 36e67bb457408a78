package change

import "encoding/binary"

// MaxDimensions is the most dimensions that an array may have.
const MaxDimensions = 8

// A Dimension is one axis of an array.
type Dimension struct {
	Lower  int32 // the index of the first element
	Length int32
}

// AppendArray appends an Array. Elements holds its values with the last index
// changing fastest; none is Absent or itself an Array. An empty array has no
// dimensions.
func (r Row) AppendArray(dimensions []Dimension, elements Row) Row {
	r = append(r.AppendHeader(Array, 1+8*len(dimensions)+len(elements)), byte(len(dimensions)))
	for _, d := range dimensions {
		r = binary.BigEndian.AppendUint32(r, uint32(d.Lower))
		r = binary.BigEndian.AppendUint32(r, uint32(d.Length))
	}
	return append(r, elements...)
}

// Array appends the dimensions of an Array to dimensions, and returns them with
// its elements, which borrow from v.
func (v Value) Array(dimensions []Dimension) ([]Dimension, Row) {
	count := int(v.Data[0])
	for i := range count {
		dimensions = append(dimensions, Dimension{Lower: v.int32At(1 + 8*i), Length: v.int32At(5 + 8*i)})
	}
	return dimensions, v.Data[1+8*count:]
}

func wellFormedArray(data []byte) bool {
	if len(data) == 0 || data[0] > MaxDimensions || len(data) < 1+8*int(data[0]) {
		return false
	}
	var buf [MaxDimensions]Dimension
	dimensions, elements := Value{Kind: Array, Data: data}.Array(buf[:0])
	count := int64(min(len(dimensions), 1))
	for _, d := range dimensions {
		if count *= int64(d.Length); count <= 0 || count > int64(len(elements)) {
			return false
		}
	}
	for ; count > 0; count-- {
		if len(elements) == 0 || Kind(elements[0]) == Absent || Kind(elements[0]) == Array {
			return false
		}
		var err error
		if _, elements, err = elements.Cut(); err != nil {
			return false
		}
	}
	return len(elements) == 0
}
