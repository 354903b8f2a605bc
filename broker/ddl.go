package broker

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/broker/placement"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/index/startree"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/rpc"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

// administer runs a statement that is not a query.
func (b *Broker) administer(s *Request, arrived time.Time) (*exec.Result, error) {
	source := strings.Clone(s.Queries[0].SQL)
	statement, err := sql.Parse(source, s.Queries[0].Params)
	if err != nil {
		return nil, err
	}
	usual := AdminTimeout
	switch statement := statement.(type) {
	case *sql.SealTable, *sql.CompactTable, *sql.SetOptions, *sql.DrainServer, *sql.Restore:
		usual = UpkeepTimeout
	case *sql.ShowTables:
		return b.showTables(s.Scope), nil
	case *sql.Describe:
		return b.describe(s.Scope, statement.Name)
	}
	if err := s.Scope.Require(tenancy.Administers, "this statement"); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithDeadline(context.Background(), arrived.Add(s.timeout(usual)))
	defer cancel()
	result := &exec.Result{}
	switch statement := statement.(type) {
	case *sql.CreateTable:
		err = b.createTable(ctx, statement)
	case *sql.DropTable:
		err = b.dropTable(ctx, statement)
	case *sql.SealTable:
		err = b.onEachShard(ctx, statement.Name, rpc.Control.Seal)
	case *sql.CompactTable:
		err = b.onEachShard(ctx, statement.Name, rpc.Control.Compact)
	case *sql.SetOptions:
		err = b.setOptions(ctx, statement)
	case *sql.PauseTable:
		err = b.pause(ctx, statement)
	case *sql.DrainServer:
		err = b.drain(ctx, statement)
	case *sql.Restore:
		result, err = b.restore(ctx, statement)
	case *sql.CreateQuery:
		err = b.createQuery(ctx, statement)
	case *sql.DropQuery:
		err = b.dropQuery(ctx, statement)
	case *sql.CreateKey:
		result, err = b.createKey(ctx, statement)
	case *sql.DropKey:
		err = b.dropKey(ctx, statement)
	case *sql.ShowQueries:
		return b.showQueries(), nil
	case *sql.ShowCreateTable:
		t, err := b.existing(ctx, statement.Name)
		if err != nil {
			return nil, err
		}
		result = newResult("statement VARCHAR")
		result.Rows.AppendRow(text(sql.FormatCreateTable(&t.Spec.Definition)))
		return result, nil
	}
	slog.Info("administered", "by", s.Scope, "statement", sql.Heading(source), "succeeded", err == nil)
	if err != nil {
		return nil, err
	}
	return result, b.backUp(ctx)
}

func newResult(columns string) *exec.Result {
	t := schema.SystemTable("result", columns)
	return &exec.Result{Columns: t.Columns, Rows: vector.NewBatch(t.Columns)}
}

func (b *Broker) showTables(scope tenancy.Scope) *exec.Result {
	result := newResult("name VARCHAR")
	for _, t := range b.catalog.State().Sorted() {
		if err := scope.Check(t.Spec); err == nil {
			result.Rows.AppendRow(text(t.Spec.Name))
		}
	}
	return result
}

func (b *Broker) describe(scope tenancy.Scope, name string) (*exec.Result, error) {
	t := b.currentRoutes().Table(name)
	if t == nil {
		return nil, errNoTable(name)
	}
	if err := scope.Check(t); err != nil {
		return nil, err
	}
	result := newResult("name VARCHAR, type VARCHAR, nullable BOOLEAN")
	for position, c := range t.Columns {
		if scope.Sees(t, position) {
			result.Rows.AppendRow(text(c.Name), text(c.Type.String()), vector.Bool(!c.NotNull))
		}
	}
	return result, nil
}

func errNoTable(name string) error {
	return errcode.UnknownTable.Errorf("there is no table %s", errcode.Quote(name))
}

func (b *Broker) createTable(ctx context.Context, s *sql.CreateTable) error {
	def, state := s.Definition, b.catalog.State()
	if strings.Contains(def.Name, ".") {
		return errcode.InvalidTable.Errorf("table %s: a table's name cannot have a dot", errcode.Quote(def.Name))
	}
	// The default is written down, so that it stays as it is when servers come and go.
	if def.ID = catalog.NewID(); !def.HasOption("shards") && len(state.Servers) > 1 {
		shards := strconv.Itoa(min(len(state.Servers), schema.MaxShards))
		def.Options = append(def.Options, schema.Option{Name: "shards", Value: shards, Bare: true})
	}
	t, err := schema.NewTable(def)
	if err != nil {
		return err
	}
	if _, err := startree.Compile(t); err != nil {
		return err
	}
	created := false
	if state.Named(def.Name) == nil {
		if created, err = b.storeTable(ctx, t, state); err != nil {
			return err
		}
	}
	if !created && !s.IfNotExists {
		return errcode.TableExists.Errorf("table %q already exists", def.Name)
	}
	return nil
}

func (b *Broker) storeTable(ctx context.Context, t *schema.Table, state *catalog.State) (created bool, err error) {
	replicas, err := place(state, t, nil)
	if err != nil {
		return false, err
	}
	start, err := realtime.StartOffsets(ctx, t)
	if err != nil {
		return false, err
	}
	return b.catalog.CreateTable(ctx, catalog.Definition{Definition: t.Definition, Start: start}, replicas)
}

// place returns a placement for t that adds to the shards which it has.
func place(state *catalog.State, t *schema.Table, existing catalog.Placement) (catalog.Placement, error) {
	replicas, ok := placement.NewPlanner(state).Extend(t, existing)
	if !ok {
		return nil, errcode.Unavailable.Errorf("there is no live server to put table %q on", t.Name)
	}
	return replicas, nil
}

func (b *Broker) dropTable(ctx context.Context, s *sql.DropTable) error {
	t, err := b.existing(ctx, s.Name)
	if err == nil {
		return b.catalog.DropTable(ctx, t)
	} else if s.IfExists && errcode.Of(err) == errcode.UnknownTable {
		return nil
	}
	return err
}

// backUp comes between a change and its acknowledgement.
func (b *Broker) backUp(ctx context.Context) error {
	if err := b.Storage.BackUp(ctx); err != nil {
		return errcode.Unavailable.Errorf("this has taken effect, but will be in a backup only once the deep store works again: %w", err)
	}
	return nil
}

// existing returns the named table, or an error if there is none.
func (b *Broker) existing(ctx context.Context, name string) (*catalog.Table, error) {
	t, err := b.catalog.Find(ctx, name)
	if err == nil && t == nil {
		err = errNoTable(name)
	}
	return t, err
}
