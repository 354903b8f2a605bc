package broker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/tenancy/auth"
)

func errNoQuery(name string) error {
	return errcode.NotFound.Errorf("there is no query %s", errcode.Quote(name))
}

// resolve gives a named query its text and its arguments, and checks that the scope may run it.
func (q *Query) resolve(state *catalog.State, scope tenancy.Scope, zone *time.Location) (err error) {
	if err := scope.RequireQuery(q.Name); err != nil || q.Name == "" {
		return err
	}
	named := state.Query(q.Name)
	if named == nil {
		return errNoQuery(q.Name)
	}
	q.SQL = named.SQL
	q.Params, err = sql.Arguments(named, q.Params, zone)
	return err
}

func (b *Broker) createQuery(ctx context.Context, s *sql.CreateQuery) error {
	_, err := b.plans.Plan(s.SQL, sql.Samples(s.Parameters), new(sql.Shape), b.currentRoutes(), tenancy.Admin())
	// A made-up argument may be the cause of some errors, most of all as text that stands for a unit or a pattern.
	madeUp := slices.ContainsFunc(s.Parameters, func(p schema.Parameter) bool { return !p.Optional })
	madeUpText := slices.ContainsFunc(s.Parameters, func(p schema.Parameter) bool { return !p.Optional && p.Type == schema.Varchar })
	switch code := errcode.Of(err); {
	case err == nil:
	case !madeUp, code == errcode.UnknownTable, code == errcode.UnknownColumn, code == errcode.UnknownFunction,
		!madeUpText && (code == errcode.InvalidQuery || code == errcode.TypeMismatch):
		return err
	}
	stored, err := b.catalog.PutQuery(ctx, s.Query, s.Replace)
	if err == nil && !stored {
		return errcode.BadRequest.Errorf("query %q already exists; CREATE OR REPLACE QUERY changes it", s.Name)
	}
	return err
}

func (b *Broker) dropQuery(ctx context.Context, s *sql.DropQuery) error {
	dropped, err := b.catalog.DropQuery(ctx, s.Name)
	if err == nil && !dropped && !s.IfExists {
		return errNoQuery(s.Name)
	}
	return err
}

func (b *Broker) showQueries() *exec.Result {
	result, queries := newResult("name VARCHAR, statement VARCHAR"), b.catalog.State().Queries
	for _, name := range slices.Sorted(maps.Keys(queries)) {
		q := queries[name]
		result.Rows.AppendRow(text(q.Name), text("CREATE QUERY "+sql.Signature(q)+" AS "+q.SQL))
	}
	return result
}

// createKey returns the key, which is never shown again.
func (b *Broker) createKey(ctx context.Context, s *sql.CreateKey) (*exec.Result, error) {
	role, err := tenancy.ParseRole(s.Role)
	if err != nil {
		return nil, err
	}
	secret, hash := auth.NewKey()
	if stored, err := b.catalog.PutKey(ctx, catalog.Key{Name: s.Name, Role: role, SHA256: hash, CreatedAt: time.Now().UnixMilli()}); err != nil {
		return nil, err
	} else if !stored {
		return nil, errcode.BadRequest.Errorf("key %q already exists; if it was never shown, drop it and create it again", s.Name)
	}
	result := newResult("key VARCHAR")
	result.Rows.AppendRow(text(secret))
	return result, nil
}

func (b *Broker) dropKey(ctx context.Context, s *sql.DropKey) error {
	dropped, err := b.catalog.DropKey(ctx, s.Name)
	if err == nil && !dropped && !s.IfExists {
		return errcode.NotFound.Errorf("there is no key %s", errcode.Quote(s.Name))
	}
	return err
}

func listKeys(_ context.Context, r source, emit emitter) error {
	for _, name := range slices.Sorted(maps.Keys(r.state.Keys)) {
		key := r.state.Keys[name]
		emit(text(key.Name), text(string(key.Role)), number(key.CreatedAt))
	}
	return nil
}
