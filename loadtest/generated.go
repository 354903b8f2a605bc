package loadtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/loadtest/progress"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/sql"
)

// Dashboard is the generated table on one Gamay, with a token for each tenant.
type Dashboard struct {
	Admin client.Client
	Table string
	Data  workload.Dataset

	dialect workload.Dialect
	tokens  []string // by tenant; the admin's stands for all
	stream  *Stream
}

// OpenDashboard makes the table, unless an earlier run has left it. If kafka is not empty, the
// table is always new, and has a topic there.
func OpenDashboard(ctx context.Context, admin client.Client, data workload.Dataset, kafka string) (_ *Dashboard, err error) {
	d := &Dashboard{Admin: admin, Data: data, Table: fmt.Sprintf("loadtest_%d_%d_%d", data.Rows, data.Tenants, data.Seed)}
	if kafka != "" {
		d.Table += fmt.Sprintf("_%d", time.Now().Unix())
		if d.stream, err = OpenStream(ctx, kafka, d.Table, data, time.Time{}); err != nil {
			return nil, err
		}
	}
	d.dialect = workload.Gamay(d.Table)
	tenants := make([]string, data.Tenants)
	for i := range tenants {
		tenants[i] = workload.TenantName(i + 1)
	}
	if d.tokens, err = mint(ctx, admin, tenants); err == nil {
		d.tokens = append([]string{admin.Token}, d.tokens...)
		err = d.fill(ctx, kafka)
	}
	if err != nil {
		_ = d.Drop() // the first error says more
		return nil, err
	}
	return d, nil
}

func (d *Dashboard) fill(ctx context.Context, kafka string) error {
	if count, err := d.Admin.SQL(ctx, "SELECT COUNT(*) FROM "+d.Table); err == nil && fmt.Sprint(count.Rows[0][0]) == fmt.Sprint(d.Data.Rows) {
		return nil
	}
	for _, statement := range []string{"DROP TABLE IF EXISTS " + d.Table, workload.CreateTable(d.Table, kafka)} {
		if _, err := d.Admin.SQL(ctx, statement); err != nil {
			return err
		}
	}
	if err := Load(ctx, d.Admin, d.Table, d.Data); err != nil {
		return err
	}
	return compact(ctx, d.Admin, d.Table)
}

// Drop removes the table and its topic.
func (d *Dashboard) Drop() error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	_, err := d.Admin.SQL(ctx, "DROP TABLE IF EXISTS "+d.Table)
	if d.stream != nil {
		d.stream.Close()
	}
	return err
}

// isStreaming reports whether rows beyond the day have begun to come.
func (d *Dashboard) isStreaming() bool { return d.stream != nil && !d.stream.epoch.IsZero() }

// Bytes returns the size of the table's segments.
func (d *Dashboard) Bytes(ctx context.Context) (int64, error) {
	result, err := d.Admin.SQL(ctx, "SELECT bytes FROM system.tables WHERE name = "+sql.QuoteString(d.Table))
	if err != nil {
		return 0, err
	}
	return result.Rows[0][0].(json.Number).Int64()
}

func (d *Dashboard) mix(labels []string, draw func(*rand.Rand, int64) workload.Query) Mix[workload.Query] {
	return Mix[workload.Query]{labels, func(r *rand.Rand, request *Request[workload.Query]) {
		now := d.Data.End
		if d.isStreaming() {
			now = d.stream.Now()
		}
		q := draw(r, now)
		*request = Request[workload.Query]{q, int(q.Kind) % len(labels), d.tokens[q.Tenant], d.dialect.AppendSQL(request.SQL, q)}
	}}
}

// TileNames returns the labels of the tiles.
func TileNames() (names []string) {
	for kind := range workload.Kind(workload.Tiles) {
		names = append(names, kind.String())
	}
	return names
}

// Tiles returns the tenants' queries.
func (d *Dashboard) Tiles() Mix[workload.Query] { return d.mix(TileNames(), d.Data.NextTile) }

// Ask sends one query with its tenant's token.
func (d *Dashboard) Ask(ctx context.Context, q workload.Query, options map[string]any) (*client.Result, error) {
	return d.Admin.As(d.tokens[q.Tenant]).Query(ctx, client.Query{SQL: string(d.dialect.AppendSQL(nil, q)), Options: options})
}

func runGenerated(ctx context.Context, admin client.Client, config Config) (_ *Report, err error) {
	data := workload.Dataset{Rows: config.Rows, Tenants: config.Tenants, Seed: config.Seed, End: workload.DefaultEnd}
	d, err := OpenDashboard(ctx, admin, data, config.Kafka)
	if err != nil {
		return nil, err
	}
	if !config.Keep {
		defer func() { err = errors.Join(err, d.Drop()) }()
	}
	return d.Run(ctx, config)
}

// Run carries out a load test on this table, whatever config says of rows and tables.
func (d *Dashboard) Run(ctx context.Context, config Config) (*Report, error) {
	report, samples, err := d.drive(ctx, config)
	if err != nil {
		return nil, err
	}
	report.Checked, report.Referee = len(samples), "a computation from the generator's rows"
	return report, d.Check(ctx, samples)
}

// drive runs the tenants' queries, and beside them the stream and the internal queries.
func (d *Dashboard) drive(ctx context.Context, config Config) (*Report, []Sample[workload.Query], error) {
	var samples, internal []Sample[workload.Query]
	report := &Report{}
	tasks, ctx := errgroup.WithContext(ctx)
	streaming, stopStream := context.WithCancel(ctx)
	defer stopStream()
	if d.stream != nil {
		d.stream.epoch = time.Now()
		tasks.Go(func() error { return d.stream.Produce(streaming, config.EventsPerSecond) })
		tasks.Go(func() (err error) {
			report.Freshness, err = d.stream.Freshness(streaming, d.Admin, d.Table)
			return err
		})
	}
	if config.InternalRate > 0 {
		tasks.Go(func() (err error) {
			const clients, checked = 16, 12
			time.Sleep(config.Warmup)
			pace := Pace{Clients: clients, Duration: config.Duration, Rate: config.InternalRate}
			report.Internal, internal, err = Drive(ctx, d.Admin.URL, d.mix([]string{"internal"}, d.Data.NextInternal), pace, min(checked, config.Check))
			return err
		})
	}
	tasks.Go(func() (err error) {
		defer stopStream()
		report.Queries, samples, err = measure(ctx, d.Admin.URL, d.Tiles(), config)
		return err
	})
	err := tasks.Wait()
	return report, append(samples, internal...), err
}

// Check returns an error for the first wrong answer.
func (d *Dashboard) Check(ctx context.Context, samples []Sample[workload.Query]) error {
	if len(samples) == 0 {
		return nil
	}
	bar := progress.Steps(1, fmt.Sprintf("checking %d answers", len(samples)))
	defer bar.Close()
	var liveTimes []int64
	queries := make([]workload.Query, len(samples))
	for i := range samples {
		if queries[i] = samples[i].Query; d.isStreaming() {
			// Which late rows a query met is not known, so it is asked again now that all are in.
			result, err := d.Ask(ctx, queries[i], map[string]any{"wait_for": "latest"})
			if err != nil {
				return err
			}
			samples[i].Rows, liveTimes = result.Rows, d.stream.Times
		}
	}
	return Verify(workload.NewOracle(&d.Data, liveTimes, queries), samples, workload.Strict)
}

// Verify returns an error for the first sample that the oracle finds wrong.
func Verify(oracle *workload.Oracle, samples []Sample[workload.Query], strictness workload.Strictness) error {
	for _, s := range samples {
		if err := oracle.Check(s.Query, s.Rows, strictness); err != nil {
			return fmt.Errorf("wrong answer for tenant %d to %s: %w", s.Query.Tenant, s.SQL, err)
		}
	}
	return nil
}
