package exec

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/pagefile"
	"github.com/gamaydb/gamay/query/plan"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

var sampleQueries = []string{
	"SELECT k, COUNT(*), SUM(n), AVG(d), MIN(k), APPROX_PERCENTILE(d, 0.5) FROM t WHERE ts > 5 GROUP BY k ORDER BY k",
	"SELECT * FROM t WHERE k IN ('k1', 'x') AND n <> 3 ORDER BY ts DESC LIMIT 3",
	"SELECT DATE_TRUNC('hour', ts) h, CASE WHEN n > 1 THEN k || 'x' END, CAST(d AS INT) % 7 FROM t ORDER BY n",
}

// sample is a small table, as a sealed file.
type sample struct {
	table *schema.Table
	file  []byte
}

func (s *sample) Table(string) *schema.Table { return s.table }

func (s *sample) All() []*schema.Table { return nil }

func newSample(f *testing.F) *sample {
	statement, _ := sql.Parse(`CREATE TABLE t (ts TIMESTAMP, k VARCHAR, n BIGINT, d DOUBLE) WITH (time_column = 'ts', inverted_index = 'k',
		bloom_filter = 'n', star_tree_dimensions = 'k', star_tree_metrics = 'SUM(n), AVG(d), MIN(k), APPROX_PERCENTILE(d)')`, nil)
	table, err := schema.NewTable(statement.(*sql.CreateTable).Definition)
	if err != nil {
		f.Fatal(err)
	}
	rows, batch := segment.NewMutable(table), vector.NewBatch(table.Columns)
	for i := range int64(300) {
		batch.AppendRow(vector.Value{Int: 1000 * i}, vector.Value{Str: fmt.Sprint("k", i%2)}, vector.Value{Int: i, Null: i == 7}, vector.Value{Float: float64(i % 9)})
	}
	rows.Append(batch)
	var file bytes.Buffer
	if _, err := rows.View().Draft().Write(&file, segment.FullSpeed); err != nil {
		f.Fatal(err)
	}
	return &sample{table, file.Bytes()}
}

func (s *sample) start(text string) (*Run, error) {
	var shape sql.Shape
	p, err := plan.NewCache().Plan(text, nil, &shape, s, tenancy.Admin())
	if err != nil {
		return nil, err
	}
	return Start(p.Stages[0], Call{Scope: tenancy.Admin(), Literals: shape.Literals, Zone: time.UTC, Deadline: time.Now().Add(time.Second)})
}

// partial runs a query on a file.
func (s *sample) partial(text string, stored []byte, finish bool) ([]byte, error) {
	file, err := pagefile.FromBytes("sample", stored)
	if err != nil {
		return nil, err
	}
	sealed, err := segment.NewFamily(s.table).Load(file)
	if err != nil {
		return nil, err
	}
	run, err := s.start(text)
	if err != nil {
		return nil, err
	}
	if run.Plan().Table != nil {
		if err := run.Scan(segment.Snapshot{Sealed: segment.NewSet([]*segment.Sealed{sealed})}); err != nil {
			return nil, err
		}
	}
	return run.AppendPartial(nil, finish)
}

// FuzzDamagedSegment checks that damage gives an error or the right answer.
func FuzzDamagedSegment(f *testing.F) {
	s := newSample(f)
	for at := 0; at < len(s.file); at += 97 {
		f.Add(uint(at), []byte{1}, uint(at%2*len(s.file)))
	}
	f.Add(uint(len(s.file)-20), []byte{0xff}, uint(0))
	f.Fuzz(func(t *testing.T, at uint, flips []byte, cut uint) {
		damaged := bytes.Clone(s.file)
		for i, flip := range flips {
			damaged[(at+uint(i))%uint(len(damaged))] ^= flip
		}
		damaged = damaged[:len(damaged)-int(cut%uint(len(damaged)))]
		for _, text := range sampleQueries {
			want, _ := s.partial(text, s.file, true)
			if got, err := s.partial(text, damaged, true); err == nil && !bytes.Equal(got, want) || err != nil && errcode.Of(err) != errcode.Corrupt {
				t.Fatalf("%s: another answer, or %v", text, err)
			}
		}
	})
}

func FuzzPartial(f *testing.F) {
	s := newSample(f)
	for i, text := range sampleQueries {
		for _, finish := range []bool{false, true} {
			partial, err := s.partial(text, s.file, finish)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(uint(i), partial)
		}
	}
	f.Fuzz(func(t *testing.T, query uint, partial []byte) {
		run, err := s.start(sampleQueries[query%uint(len(sampleQueries))])
		if err == nil {
			err = run.Merge(partial)
		}
		if err == nil {
			_, err = run.Finish()
		}
		if err != nil && errcode.Of(err) == errcode.Internal {
			t.Fatal(err)
		}
	})
}
