package parquet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"trailgate/replicat/format"
	"trailgate/replicat/format/flat"
)

const (
	// IDKey names the staged file's id in the metadata of its Parquet file.
	IDKey = "trailgate.file.id"
	// maxGroupRows cuts a row group of rows that compress to almost nothing, since engines share out work by group.
	maxGroupRows = 1 << 20
	// Each field holds a page in several stages at once, so the pages of a wide table are smaller.
	pageBudget       = 8 << 20
	smallestPage     = 8 << 10
	largestUsualPage = 256 << 10
)

// Convert implements format.Driver.
func (Driver) Convert(w io.Writer, staged format.Staged) error {
	c := conversion{out: &sink{w: w}}
	if err := json.Unmarshal(staged.Layout(), &c.layout); err != nil {
		return fmt.Errorf("%w: %w", flat.ErrMalformed, err)
	}
	err := c.run(staged)
	if c.out.err != nil {
		return c.out.err
	}
	return err
}

// A sink keeps the first error of its writer, which the library does not always pass on as it is.
type sink struct {
	w   io.Writer
	err error
}

func (s *sink) Write(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.w.Write(p)
	}
	return n, s.err
}

type conversion struct {
	layout  layout
	out     *sink
	columns []column
	file    *file.Writer
	group   file.BufferedRowGroupWriter
	// groupRows counts the rows of group, which is nil while there are none.
	groupRows int
}

func (c *conversion) run(staged format.Staged) error {
	root, err := c.plan()
	if err != nil {
		return err
	}
	for {
		rows, err := staged.Next()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		done := err != nil
		count, err := c.split(rows)
		if err != nil {
			return err
		}
		// The first rows decide which columns get a dictionary.
		if c.file == nil {
			if c.file, err = file.NewParquetWriterWithError(c.out, root, file.WithWriterProps(c.properties())); err != nil {
				return err
			}
		}
		if done {
			return errors.Join(c.file.AppendKeyValueMetadata(IDKey, staged.ID()), c.file.Close())
		}
		if err := c.write(count); err != nil {
			return err
		}
	}
}

// plan makes the columns, and returns the schema of the file.
func (c *conversion) plan() (*schema.GroupNode, error) {
	if _, known := codecs[c.layout.Codec]; !known || len(c.layout.Fields) == 0 {
		return nil, flat.ErrMalformed
	}
	var nodes schema.FieldList
	for _, field := range c.layout.Fields {
		node, err := nodeOf(field)
		if err != nil {
			return nil, fmt.Errorf("%w: field %q: %w", flat.ErrMalformed, field.Name, err)
		}
		nodes, c.columns = append(nodes, node), append(c.columns, column{Field: field, cellSize: field.CellSize()})
	}
	return schema.NewGroupNode("schema", pq.Repetitions.Required, nodes, noFieldID)
}

func (c *conversion) properties() *pq.WriterProperties {
	options := c.layout.options
	usualPage := min(max(pageBudget/int64(len(c.columns)), smallestPage), largestUsualPage)
	properties := []pq.WriterProperty{
		pq.WithCompression(codecs[options.Codec]),
		pq.WithDataPageSize(cmp.Or(options.PageSize, usualPage)),
		pq.WithDictionaryPageSizeLimit(cmp.Or(options.DictionaryPageSize, 2*usualPage)),
		pq.WithDictionaryDefault(false),
	}
	if options.WriterVersion == "v2" {
		properties = append(properties, pq.WithDataPageVersion(pq.DataPageV2))
	}
	for i := range c.columns {
		if column := &c.columns[i]; options.Dictionaries && column.repeats() {
			properties = append(properties, pq.WithDictionaryFor(column.Name, true))
		}
	}
	return pq.NewWriterProperties(properties...)
}

// split deals the cells of rows out to the columns, which borrow them.
func (c *conversion) split(rows []byte) (count int, err error) {
	for i := range c.columns {
		c.columns[i].reset()
	}
	for ; len(rows) > 0; count++ {
		for i := range c.columns {
			if rows, err = c.columns[i].take(rows); err != nil {
				return 0, err
			}
		}
	}
	return count, nil
}

func (c *conversion) write(count int) (err error) {
	if c.group == nil {
		if c.group, err = c.file.AppendBufferedRowGroupChecked(); err != nil {
			return err
		}
	}
	for i := range c.columns {
		chunk, err := c.group.Column(i)
		if err != nil {
			return err
		}
		if err := c.columns[i].write(chunk); err != nil {
			return err
		}
	}
	// Stopping short leaves room for the pages in the making. The library's buffers would double for them.
	if c.groupRows += count; c.groupRows >= maxGroupRows || c.group.TotalCompressedBytes() >= c.layout.RowGroupSize/8*7 {
		err = c.group.Close()
		c.group, c.groupRows = nil, 0
	}
	return err
}
