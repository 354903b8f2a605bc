package catalog

import (
	"context"
	"maps"
	"math"
	"strconv"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
)

func nameKey(name string) string { return namesPrefix + strings.ToLower(name) }

// CreateTable stores a table, unless its name is taken. Either way State has a table of that name when it returns.
func (c *Catalog) CreateTable(ctx context.Context, def Definition, placement Placement) (created bool, err error) {
	return c.change(ctx, []clientv3.Cmp{absent(nameKey(def.Name))}, founding(def, placement)...)
}

// founding makes a table exist.
func founding(def Definition, placement Placement) []clientv3.Op {
	return []clientv3.Op{
		clientv3.OpPut(nameKey(def.Name), def.ID),
		setMark(idsPrefix+def.ID, true),
		put(tableKey(def.ID, definitionKind), def),
		setMark(tableKey(def.ID, epochKind), true),
		put(tableKey(def.ID, placementKind), placement),
	}
}

func exists(tableID string) clientv3.Cmp { return present(tableKey(tableID, epochKind)) }

func checkpointKey(tableID string, shard int) string {
	return tableKey(tableID, checkpointKind, strconv.Itoa(shard))
}

// Alter gives a table a new definition and placement, unless t is out of date. If the shards grow,
// each partition takes its checkpoint to its new shard, which supersedes every consumer.
func (c *Catalog) Alter(ctx context.Context, t *Table, next *schema.Table, placement Placement) (applied bool, _ error) {
	id := t.Spec.ID
	checks := []clientv3.Cmp{unchanged(tableKey(id, definitionKind), t.Defined), unchanged(tableKey(id, placementKind), t.Placed)}
	ops := []clientv3.Op{put(tableKey(id, definitionKind), Definition{next.Definition, t.start}), put(tableKey(id, placementKind), placement)}
	if next.Shards != t.Spec.Shards {
		checks = append(checks, clientv3.Compare(clientv3.ModRevision(tableKey(id, checkpointKind, "")), "<", t.Revision+1).WithPrefix())
		ops = append(ops, setMark(tableKey(id, epochKind), true))
		checkpoints, err := t.regrouped(next)
		if err != nil {
			return false, err
		}
		for shard, checkpoint := range checkpoints {
			ops = append(ops, put(checkpointKey(id, shard), checkpoint))
		}
	}
	return c.change(ctx, checks, ops...)
}

// regrouped returns the checkpoints of next's shards.
func (t *Table) regrouped(next *schema.Table) ([]Checkpoint, error) {
	all := Checkpoint{Offsets: Offsets{t.TopicID(), map[int32]Position{}}, FreshAsOf: math.MaxInt64, AtRest: true}
	for shard := range t.Spec.Shards {
		own := t.Checkpoint(shard)
		if own.TopicID != "" && own.TopicID != all.TopicID {
			return nil, errcode.Unavailable.Errorf("the topic of table %q was recreated, and not every shard has noticed yet", t.Spec.Name)
		}
		all.FreshAsOf, all.AtRest = min(all.FreshAsOf, own.FreshAsOf), all.AtRest && t.AtRest(shard)
		maps.Copy(all.Partitions, own.Of(t.Spec, shard).Partitions)
	}
	checkpoints := make([]Checkpoint, next.Shards)
	for shard := range checkpoints {
		checkpoints[shard] = all
		checkpoints[shard].Offsets = all.Of(next, shard)
	}
	return checkpoints, nil
}

// SetPaused stops or resumes a table's consumption.
func (c *Catalog) SetPaused(ctx context.Context, t *Table, paused bool) error {
	applied, err := c.change(ctx, []clientv3.Cmp{exists(t.Spec.ID)}, setMark(tableKey(t.Spec.ID, pausedKind), paused))
	if err == nil && !applied {
		return ErrTableGone
	}
	return err
}

// Find returns the named table or nil. Unlike State, it knows of a table that another broker
// has only just created.
func (c *Catalog) Find(ctx context.Context, name string) (*Table, error) {
	reply, err := c.transact(ctx, nil, []clientv3.Op{clientv3.OpGet(nameKey(name))})
	if err != nil {
		return nil, err
	}
	found := reply.Responses[0].GetResponseRange().Kvs
	if len(found) == 0 {
		return nil, nil
	}
	err = c.Await(ctx, found[0].ModRevision)
	return c.State().Named(name), err
}

// DropTable removes a table, if it is still there. The collector deletes its files.
func (c *Catalog) DropTable(ctx context.Context, t *Table) error {
	_, err := c.change(ctx, []clientv3.Cmp{exists(t.Spec.ID)},
		clientv3.OpDelete(nameKey(t.Spec.Name)), clientv3.OpDelete(tableKey(t.Spec.ID), clientv3.WithPrefix()))
	return err
}
