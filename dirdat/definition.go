package dirdat

import (
	"encoding/binary"

	"trailgate/dirdat/change"
)

func appendName(dst []byte, name change.TableName) []byte {
	return appendBytes(appendBytes(appendBytes(dst, name.Catalog), name.Schema), name.Name)
}

func (d *decoder) name() change.TableName {
	return change.TableName{Catalog: d.string(), Schema: d.string(), Name: d.string()}
}

// AppendDefinition appends the stored form of a table's definition.
func AppendDefinition(dst []byte, t *change.Table) []byte {
	dst = appendBytes(appendName(dst, t.Name), t.Identity)
	dst = appendCount(appendBool(dst, t.FullImages), len(t.Columns))
	for _, c := range t.Columns {
		dst = binary.AppendUvarint(appendBytes(dst, c.Name), uint64(c.ID))
		dst = append(appendBool(dst, c.NotNull), byte(c.Type.Kind), byte(c.Type.Element))
		dst = binary.AppendVarint(binary.AppendVarint(dst, int64(c.Type.Size)), int64(c.Type.Scale))
		dst = appendBytes(dst, c.Type.Native)
	}
	dst = appendCount(dst, len(t.Key))
	for _, column := range t.Key {
		dst = appendCount(dst, column)
	}
	return dst
}

// ParseDefinition reads what AppendDefinition wrote, and keeps nothing of data.
func ParseDefinition(data []byte) (*change.Table, error) {
	d := decoder{rest: data}
	t := &change.Table{Name: d.name(), Identity: d.string(), FullImages: d.byte() != 0}
	for n := d.count(); n > 0 && !d.failed; n-- {
		c := change.Column{Name: d.string(), ID: d.uint32(), NotNull: d.byte() != 0}
		c.Type = change.Type{
			Kind: change.Kind(d.byte()), Element: change.Kind(d.byte()),
			Size: int32(d.varint()), Scale: int32(d.varint()), Native: d.string(),
		}
		t.Columns = append(t.Columns, c)
	}
	for range d.count() {
		column := d.uvarint()
		if column >= uint64(len(t.Columns)) {
			return nil, errMalformed
		}
		t.Key = append(t.Key, int(column))
	}
	return t, d.finish()
}
