// Command sqlbench times each family of functions and each shape of query in Gamay, through HTTP,
// and in DuckDB, inside its process. It checks that they agree. Run it inside the repository.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/peers"
	"github.com/gamaydb/gamay/rig"
	"github.com/gamaydb/gamay/sql"
)

type command struct {
	Rows []int          `default:"10000,10000000" help:"The sizes of the table."`
	Only *regexp.Regexp `default:"." help:"Run the cases whose names match."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var c command
	kong.Parse(&c).FatalIfErrorf(c.run(ctx))
}

type bench struct {
	rig   *rig.Rig
	gamay client.Client
	duck  *peers.Embedded
}

func (c *command) run(ctx context.Context) (err error) {
	b := &bench{}
	if b.rig, err = rig.New(); err != nil {
		return err
	}
	defer b.rig.Close()
	serve, err := b.rig.Gamay(ctx, "gamay", "serve", "--data-dir", b.rig.Path("data"))
	if err != nil {
		return err
	}
	if b.duck, err = peers.StartEmbedded(ctx, b.rig, "duckdb"); err != nil {
		return err
	}
	defer b.duck.Close()
	b.gamay = b.rig.Admin(serve)
	chosen := slices.DeleteFunc(cases, func(test testCase) bool { return !c.Only.MatchString(test.name) })
	lines, header := make([]string, len(chosen)), "| Case |"
	for _, rows := range c.Rows {
		log.Printf("%d rows", rows)
		if err := b.load(ctx, rows); err != nil {
			return err
		}
		header += fmt.Sprintf(" %d rows: Gamay ms | DuckDB ms | Ratio |", rows)
		for i, test := range chosen {
			own, duck, err := b.measure(ctx, test)
			if err != nil {
				return fmt.Errorf("%s: %w", test.name, err)
			}
			lines[i] += fmt.Sprintf(" %.2f | %.2f | %.2f |", own.Seconds()*1000, duck.Seconds()*1000, own.Seconds()/duck.Seconds())
		}
	}
	fmt.Printf("%s\n%s|\n", header, strings.Repeat("|---", 1+3*len(c.Rows)))
	for i, test := range chosen {
		fmt.Printf("| %s |%s\n", test.name, lines[i])
	}
	return nil
}

func (b *bench) load(ctx context.Context, rows int) error {
	var declared, values []string
	for _, c := range columns {
		declared = append(declared, c.name+" "+c.typ)
		values = append(values, fmt.Sprintf("CAST(%s AS %s) AS %s", strings.ReplaceAll(c.value, "{rows}", fmt.Sprint(rows)), c.typ, c.name))
	}
	for _, table := range []struct{ name, definition, query string }{
		{"orders", "(" + strings.Join(declared, ", ") + ") WITH (time_column = 'ts')", fmt.Sprintf("SELECT %s FROM range(%d) t(i)", strings.Join(values, ", "), rows)},
		{"prices", "(" + pricesColumns + ")", pricesRows},
	} {
		path := b.rig.Path("rows.parquet")
		if _, err := b.duck.SQL("CREATE OR REPLACE TABLE "+table.name+" AS "+table.query, "COPY "+table.name+" TO "+sql.QuoteString(path), "CHECKPOINT"); err != nil {
			return err
		}
		for _, statement := range []string{"DROP TABLE IF EXISTS " + table.name, "CREATE TABLE " + table.name + " " + table.definition} {
			if _, err := b.gamay.SQL(ctx, statement); err != nil {
				return err
			}
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = b.gamay.Import(ctx, table.name, "parquet", "", file)
		if file.Close(); err != nil {
			return err
		}
	}
	syscall.Sync()
	return nil
}

// median runs a query once to warm up, and then for about half a second and at least three times.
func median(run func() (time.Duration, error)) (time.Duration, error) {
	var times []time.Duration
	for start := time.Now(); len(times) < 4 || time.Since(start) < 500*time.Millisecond && len(times) < 50; {
		took, err := run()
		if times = append(times, took); err != nil {
			return 0, err
		}
	}
	times = times[1:]
	slices.Sort(times)
	return times[len(times)/2], nil
}

func (b *bench) measure(ctx context.Context, test testCase) (own, duck time.Duration, err error) {
	var got *client.Result
	var want [][]any
	own, err = median(func() (_ time.Duration, err error) {
		start := time.Now()
		got, err = b.gamay.Query(ctx, client.Query{SQL: test.sql, Options: map[string]any{"time_zone": test.zone}})
		return time.Since(start), err
	})
	if err == nil {
		duck, err = median(func() (took time.Duration, err error) {
			want, took, err = b.duck.Time(cmp.Or(test.duck, test.sql))
			return took, err
		})
	}
	if err == nil && (len(got.Rows) != len(want) || !test.approximate && slices.CompareFunc(got.Rows, want, loadtest.CompareRows) != 0) {
		err = fmt.Errorf("the answers differ:\n%.300v\n%.300v", fmt.Sprint(got.Rows), fmt.Sprint(want))
	}
	return own, duck, err
}
