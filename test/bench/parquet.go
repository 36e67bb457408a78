package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// rewriteParquet writes the replicat's files again with arrow-go's column writers: the
// same schema, rows, codec and dictionaries. Each row group is first read into typed
// batches, which is not timed.
func (p pipeline) rewriteParquet() (s sample, _ error) {
	err := p.eachParquet(func(in *file.Reader) error {
		out, err := os.Create(p.Path("dirtmp/baseline.parquet"))
		if err != nil {
			return err
		}
		buffered := bufio.NewWriterSize(out, 1<<20)
		err = s.rewrite(in, buffered)
		err = errors.Join(err, s.inProcess(func() error { return errors.Join(buffered.Flush(), out.Sync()) }))
		return errors.Join(err, out.Close(), os.Remove(out.Name()))
	})
	return s, err
}

func (s *sample) rewrite(in *file.Reader, out io.Writer) error {
	schema := in.MetaData().Schema
	var choices []parquet.WriterProperty
	for i := range schema.NumColumns() {
		chunk, err := in.MetaData().RowGroup(0).ColumnChunk(i)
		if err != nil {
			return err
		}
		choices = append(choices, parquet.WithCompression(chunk.Compression()), parquet.WithDictionaryFor(schema.Column(i).Path(), chunk.HasDictionaryPage()))
	}
	writer := file.NewParquetWriter(out, schema.Root(), file.WithWriterProps(parquet.NewWriterProperties(choices...)))
	for g := range in.NumRowGroups() {
		group, err := writer.AppendRowGroupChecked()
		if err != nil {
			return err
		}
		for i := range schema.NumColumns() {
			write, err := loadColumn(in.RowGroup(g), i)
			if err != nil {
				return err
			}
			runtime.GC() // of what reading left behind
			err = s.inProcess(func() error {
				column, err := group.NextColumn()
				if err != nil {
					return err
				}
				return errors.Join(write(column), column.Close())
			})
			if err != nil {
				return err
			}
		}
	}
	return s.inProcess(writer.Close)
}

type columnWrite func(file.ColumnChunkWriter) error

func loadColumn(group *file.RowGroupReader, i int) (columnWrite, error) {
	column, err := group.Column(i)
	if err != nil {
		return nil, err
	}
	switch reader := column.(type) {
	case *file.BooleanColumnChunkReader:
		return loadBatches[bool](reader)
	case *file.Int32ColumnChunkReader:
		return loadBatches[int32](reader)
	case *file.Int64ColumnChunkReader:
		return loadBatches[int64](reader)
	case *file.Float64ColumnChunkReader:
		return loadBatches[float64](reader)
	case *file.ByteArrayColumnChunkReader:
		return loadBatches[parquet.ByteArray](reader)
	case *file.FixedLenByteArrayColumnChunkReader:
		return loadBatches[parquet.FixedLenByteArray](reader)
	default:
		return nil, fmt.Errorf("the baseline cannot write a column of %v", column.Type())
	}
}

type batchReader[T any] interface {
	HasNext() bool
	ReadBatch(size int64, values []T, definitions, repetitions []int16) (levels int64, read int, _ error)
}

type batchWriter[T any] interface {
	WriteBatch(values []T, definitions, repetitions []int16) (int64, error)
}

const batchRows = 8192

func loadBatches[T any](reader batchReader[T]) (columnWrite, error) {
	type batch struct {
		values                   []T
		definitions, repetitions []int16
	}
	var batches []batch
	for reader.HasNext() {
		b := batch{make([]T, batchRows), make([]int16, batchRows), make([]int16, batchRows)}
		levels, read, err := reader.ReadBatch(batchRows, b.values, b.definitions, b.repetitions)
		if err != nil {
			return nil, err
		}
		batches = append(batches, batch{b.values[:read], b.definitions[:levels], b.repetitions[:levels]})
	}
	return func(column file.ColumnChunkWriter) error {
		for _, b := range batches {
			if _, err := column.(batchWriter[T]).WriteBatch(b.values, b.definitions, b.repetitions); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
