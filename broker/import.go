package broker

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/importer"
	"github.com/gamaydb/gamay/tenancy"
)

// Import loads a file into the named table, and returns once queries see its rows.
func (b *Broker) Import(ctx context.Context, scope tenancy.Scope, table string, file importer.File) (importer.Outcome, error) {
	if err := scope.Require(tenancy.Writes, "an import"); err != nil {
		return importer.Outcome{}, err
	}
	t, err := b.existing(ctx, table)
	if err != nil {
		return importer.Outcome{}, err
	}
	outcome, err := b.importer.Import(ctx, t, file)
	if err == nil {
		slog.Info("imported", "by", scope, "table", t.Spec.Name, "rows", outcome.Rows, "repeated", outcome.Repeated)
		err = b.backUp(ctx)
	}
	return outcome, err
}

// prefetch has the replicas get an import's files. One of each shard must, and the others get as long again.
func (b *Broker) prefetch(ctx context.Context, tableID string, segments []catalog.Segment) error {
	r, start := b.currentRoutes(), time.Now()
	t := r.state.Tables[tableID]
	if t == nil {
		return catalog.ErrTableGone
	}
	targets := r.tables[t.Spec].targets
	return inParallel(len(targets), func(shard int) error {
		to, own := targets[shard], slices.DeleteFunc(slices.Clone(segments), func(s catalog.Segment) bool { return s.Shard != shard })
		if len(own) == 0 {
			return nil
		} else if len(to.replicas) == 0 {
			return to.errDown()
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var fetched atomic.Bool
		err := inParallel(len(to.replicas), func(i int) error {
			err := to.replicas[i].Prefetch(ctx, to.Shard, own)
			if err == nil && !fetched.Swap(true) {
				time.AfterFunc(max(time.Since(start), catchUpMargin), cancel)
			}
			return err
		})
		if !fetched.Load() {
			return errcode.Unavailable.Errorf("no server of shard %d of table %q can take the import: %w", shard, to.table, err)
		}
		return nil
	})
}
