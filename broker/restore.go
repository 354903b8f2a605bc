package broker

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/deepstore"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/vector"
)

// restore copies another cluster's backup. It skips what an earlier try has restored.
func (b *Broker) restore(ctx context.Context, s *sql.Restore) (*exec.Result, error) {
	backup, content, err := b.findBackup(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, image := range content.Tables {
		if t := b.catalog.State().Named(image.Definition.Name); t != nil && t.Spec.ID != image.Definition.ID {
			return nil, errcode.TableExists.Errorf("the backup has a table %q, and so has this cluster", t.Spec.Name)
		}
	}
	result := newResult("table VARCHAR, sealed_rows BIGINT, cluster VARCHAR, backed_up_at TIMESTAMP")
	for _, image := range content.Tables {
		if err := b.restoreTable(ctx, backup.Archive, image); err != nil {
			return nil, fmt.Errorf("restoring table %q: %w", image.Definition.Name, err)
		}
		rows := 0
		for _, run := range image.Runs {
			for _, s := range run {
				rows += s.Rows * vector.Bit(s.Stream == catalog.Rows)
			}
		}
		result.Rows.AppendRow(text(image.Definition.Name), number(rows), text(backup.Cluster), number(backup.At.UnixMilli()))
	}
	for _, q := range content.Queries {
		if _, err := b.catalog.PutQuery(ctx, *q, false); err != nil {
			return nil, err
		}
	}
	for _, key := range content.Keys {
		if _, err := b.catalog.PutKey(ctx, key); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (b *Broker) restoreTable(ctx context.Context, from commit.Archive, image catalog.Image) error {
	state := b.catalog.State()
	if state.Tables[image.Definition.ID] != nil {
		return nil
	}
	spec, err := schema.NewTable(image.Definition.Definition)
	if err != nil {
		return err
	}
	replicas, err := place(state, spec, nil)
	if err != nil {
		return err
	}
	return b.Storage.Restore(ctx, from, image, replicas, b.Folder)
}

// findBackup returns the latest backup that the statement allows, if only one cluster has such a backup with tables.
func (b *Broker) findBackup(ctx context.Context, s *sql.Restore) (found commit.Backup, content commit.Content, err error) {
	store := b.Storage.Store
	if s.From != "" {
		if store, err = deepstore.Open(s.From); err != nil {
			return found, content, err
		}
	}
	wanted, asOf, err := restoreOptions(s.Options)
	if err != nil {
		return found, content, err
	}
	clusters, err := store.Folders(ctx)
	if err != nil {
		return found, content, err
	}
	var candidates []string
	for _, cluster := range clusters {
		if cluster == b.catalog.ClusterID || wanted != "" && cluster != wanted {
			continue
		}
		backups, err := commit.Archive{Store: store, Cluster: cluster}.Backups(ctx)
		if err != nil {
			return found, content, err
		}
		if backups = slices.DeleteFunc(backups, func(b commit.Backup) bool { return b.At.UnixMilli() > asOf }); len(backups) == 0 {
			continue
		}
		latest := backups[len(backups)-1]
		if read, err := latest.Read(ctx); err != nil {
			return found, content, fmt.Errorf("%w; it is of %s, and as_of chooses an earlier one", err, calendar.Format(latest.At.UnixMilli()))
		} else if len(read.Tables) > 0 {
			found, content = latest, read
			candidates = append(candidates, fmt.Sprintf("'%s' (%d tables at %s)", cluster, len(read.Tables), calendar.Format(latest.At.UnixMilli())))
		}
	}
	switch len(candidates) {
	case 0:
		err = errcode.NotFound.Errorf("that deep store has no such backup of another cluster's tables")
	case 1:
	default:
		err = errcode.BadRequest.Errorf("several clusters have backups there; add WITH (cluster = '…') to choose among %s", strings.Join(candidates, ", "))
	}
	return found, content, err
}

func restoreOptions(options []schema.Option) (cluster string, asOf int64, _ error) {
	asOf = math.MaxInt64
	for _, o := range options {
		valid := true
		switch o.Name {
		case "cluster":
			cluster = o.Value
		case "as_of":
			asOf, valid = calendar.Parse(o.Value, time.UTC)
		default:
			return "", 0, errcode.BadRequest.Errorf("RESTORE takes the options cluster and as_of, not %s", errcode.Quote(o.Name))
		}
		if !valid {
			return "", 0, errcode.BadRequest.Errorf("as_of is a time such as '2027-01-31T08:30:00Z', not %s", errcode.Quote(o.Value))
		}
	}
	return cluster, asOf, nil
}
