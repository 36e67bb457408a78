package replicat_test

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/internal/testkit"
	"trailgate/internal/vfs"
)

// A shape is one workload: a table, and the nth change to it.
type shape struct {
	name  string
	table *change.Table
	fill  func(record *change.Record, n int, random *rand.Rand)
}

var shapes = []shape{
	{"letters", orders, func(record *change.Record, n int, _ *rand.Rand) {
		record.After = record.After[:0].AppendInt(int64(n)).AppendText(strings.Repeat("A", 400))
	}},
	{"text", orders, func(record *change.Record, n int, random *rand.Rand) {
		record.After = record.After[:0].AppendInt(int64(n)).AppendText(randomWords(random, 400))
	}},
	{"mixed", mixedTable(), fillMixed},
}

var vocabulary = func() []string {
	random, words := rand.New(rand.NewPCG(1, 1)), make([]string, 5000)
	for i := range words {
		for range 3 + random.IntN(7) {
			words[i] += string(rune('a' + random.IntN(26)))
		}
	}
	return words
}()

func randomWords(random *rand.Rand, size int) string {
	text := make([]byte, 0, size+16)
	for len(text) < size {
		text = append(append(text, vocabulary[random.IntN(len(vocabulary))]...), ' ')
	}
	return string(text[:size])
}

const mixedRepeats = 2

var mixedTypes = []change.Type{
	{Kind: change.Int}, {Kind: change.Int}, {Kind: change.Decimal, Size: 12, Scale: 2}, {Kind: change.Decimal, Size: 38, Scale: 10}, {Kind: change.Float64},
	{Kind: change.Bool}, {Kind: change.Date}, {Kind: change.TimestampTZ, Scale: 6}, {Kind: change.Text}, {Kind: change.Text},
}

func mixedTable() *change.Table {
	table := &change.Table{Name: orders.Name, Key: []int{0}, FullImages: true}
	for i := range mixedRepeats * len(mixedTypes) {
		table.Columns = append(table.Columns, change.Column{Name: "c" + strconv.Itoa(i), Type: mixedTypes[i%len(mixedTypes)]})
	}
	return table
}

func fillMixed(record *change.Record, n int, random *rand.Rand) {
	var image change.Row
	for range mixedRepeats {
		unscaled := []byte{byte(random.IntN(256)), byte(random.IntN(256)), byte(random.IntN(256))}
		image = image.AppendInt(int64(n)).AppendInt(random.Int64N(100)).
			AppendDecimal(change.Number{Scale: 2, Unscaled: unscaled}).AppendDecimal(change.Number{Scale: 10, Unscaled: unscaled}).
			AppendFloat64(random.Float64()).AppendBool(n%3 == 0).AppendDate(20000+random.Int64N(365)).
			AppendTimestampTZ(1_770_000_000+int64(n), 1000*random.Int32N(1e6), 0).
			AppendText(vocabulary[random.IntN(50)]).AppendText(randomWords(random, 40))
	}
	switch n % 10 {
	case 0:
		record.Op, record.Before, record.After = change.Delete, image, nil
	case 1, 2, 3:
		record.Op, record.Before, record.After = change.Update, image, image
	default:
		record.Op, record.Before, record.After = change.Insert, nil, image
	}
}

// fillTrail writes rows changes of one shape, in transactions of perCommit.
func (s *site) fillTrail(workload shape, rows, perCommit int) {
	s.encode(func(encoder *dirdat.Encoder) {
		random, record := rand.New(rand.NewPCG(1, 2)), &change.Record{Op: change.Insert, Table: workload.table}
		for n := range rows {
			if n%perCommit == 0 {
				encoder.Begin(&change.Transaction{CommitTime: s.clock.Add(time.Duration(n) * time.Microsecond)})
			}
			workload.fill(record, n, random)
			testkit.Check(encoder.Append(record))
			if (n+1)%perCommit == 0 || n+1 == rows {
				encoder.Commit([]byte("token"))
			}
		}
	})
}

const logicalTypes = "gg.handler.local.format.enableDecimalLogicalType=true\ngg.handler.local.format.enableTimestampLogicalType=true\n"

func processorTime() time.Duration {
	var usage syscall.Rusage
	testkit.Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// takeOutput removes the published files, and returns their size.
func (s *site) takeOutput() (size float64) {
	paths, err := filepath.Glob(s.home.Path("dirout/*/*.parquet"))
	testkit.Check(err)
	for _, path := range paths {
		bytes, err := s.home.FS.Size(path)
		testkit.Check(errors.Join(err, s.home.FS.Remove(path)))
		size += float64(bytes)
	}
	return size
}

// BenchmarkTrailToParquet runs a replicat over a trail of a million changes, from START to the last published file.
func BenchmarkTrailToParquet(b *testing.B) {
	const rows = 1_000_000
	for _, workload := range shapes {
		b.Run(workload.name, func(b *testing.B) {
			s := newSiteOn(b, vfs.OS{}, mapSales, lake+logicalTypes)
			s.fillTrail(workload, rows, 100)
			b.ReportAllocs()
			before := processorTime()
			var size float64
			for b.Loop() {
				s.reposition(dirchk.Input{})
				s.catchUp()
				size = s.takeOutput()
			}
			b.ReportMetric((processorTime()-before).Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(size/rows, "bytes/row")
			b.ReportMetric(rows*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
