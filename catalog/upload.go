package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/gamaydb/gamay/errcode"
)

const (
	uploadLeaseSeconds = 60
	// segmentsPerTransaction stays below etcd's default limit of 128 operations.
	segmentsPerTransaction = 100
)

// Errors after which trying again is of no use.
var (
	ErrTableGone  = errcode.UnknownTable.Errorf("the table has been dropped")
	ErrSuperseded = errors.New("another consumer has committed this shard")
)

var errLapsed = errcode.Unavailable.Errorf("the upload's lease in etcd ran out before it could commit")

// Upload is the record of an attempt to add files to a table. While it stands the collector leaves
// the attempt's files alone, and once it is gone the attempt can no longer commit.
type Upload struct {
	Attempt string

	catalog *Catalog
	table   string
	lease   *lease
}

// BeginUpload records a new attempt. The record lapses if this process dies; otherwise End it.
func (c *Catalog) BeginUpload(ctx context.Context, tableID string) (*Upload, error) {
	u := &Upload{Attempt: NewID(), catalog: c, table: tableID}
	var err error
	u.lease, err = c.putLeased(ctx, uploadsPrefix+u.Attempt, struct{}{}, uploadLeaseSeconds)
	return u, err
}

// End removes the record.
func (u *Upload) End() { u.lease.revoke() }

// checks hold while the table and the upload stand.
func (u *Upload) checks() []clientv3.Cmp {
	return []clientv3.Cmp{exists(u.table), present(uploadsPrefix + u.Attempt)}
}

// commit applies ops if the table and the upload still stand and guard's key has the given version.
// If only the last check fails, the reply holds that key.
func (u *Upload) commit(ctx context.Context, guard string, version int64, ops []clientv3.Op) (*clientv3.TxnResponse, error) {
	reply, err := u.catalog.transact(ctx, append(u.checks(), hasVersion(guard, version)),
		ops, clientv3.OpGet(guard), clientv3.OpGet(tableKey(u.table, epochKind)))
	if err != nil || reply.Succeeded {
		return reply, err
	}
	guards := reply.Responses[0].GetResponseRange().Kvs
	switch {
	case reply.Responses[1].GetResponseRange().Count == 0:
		return nil, ErrTableGone
	case len(guards) == 0 || guards[0].Version == version:
		return nil, errLapsed
	}
	return reply, nil
}

func (u *Upload) putSegments(segments []Segment) (ops []clientv3.Op) {
	for _, s := range segments {
		ops = append(ops, put(tableKey(u.table, segmentKind, s.Name), []Segment{s}))
	}
	return ops
}

// CommitSeal adds segments to a shard and makes next its checkpoint, if next follows the stored one.
// It succeeds, too, if an earlier attempt whose reply was lost has committed that same checkpoint.
func (u *Upload) CommitSeal(ctx context.Context, shard int, next Checkpoint, segments []Segment) (revision int64, err error) {
	key := checkpointKey(u.table, shard)
	reply, err := u.commit(ctx, key, next.Sequence-1, append(u.putSegments(segments), put(key, next)))
	if err != nil {
		return 0, err
	} else if reply.Succeeded {
		return reply.Header.Revision, nil
	}
	var stored Checkpoint
	kv := reply.Responses[0].GetResponseRange().Kvs[0]
	if err := json.Unmarshal(kv.Value, &stored); err != nil {
		return 0, err
	}
	if stored.Writer != next.Writer || kv.Version != next.Sequence {
		return 0, ErrSuperseded
	}
	return kv.ModRevision, nil
}

// CommitImport adds all of the segments at once and raises the table's epoch, unless an import
// with the same ID has finished. It returns the import that stands, once State has it.
func (u *Upload) CommitImport(ctx context.Context, record Import, segments []Segment) (Import, error) {
	key := tableKey(u.table, importKind, record.ID)
	// The segments go on record in stages, and count only from the last step.
	var steps [][]clientv3.Op
	for stage := range slices.Chunk(segments, segmentsPerTransaction) {
		steps = append(steps, u.putSegments(stage))
	}
	var revision int64
	for _, ops := range append(steps, []clientv3.Op{put(key, record), setMark(tableKey(u.table, epochKind), true)}) {
		reply, err := u.commit(ctx, key, 0, ops)
		if err != nil {
			return Import{}, err
		}
		if revision = reply.Header.Revision; !reply.Succeeded {
			kv := reply.Responses[0].GetResponseRange().Kvs[0]
			err := errors.Join(json.Unmarshal(kv.Value, &record), u.catalog.Await(ctx, kv.ModRevision))
			return record, err
		}
	}
	return record, u.catalog.Await(ctx, revision)
}

// ForgetSegment removes the record of a segment whose import can no longer commit.
func (c *Catalog) ForgetSegment(ctx context.Context, tableID, name string) error {
	_, err := c.transact(ctx, nil, []clientv3.Op{clientv3.OpDelete(tableKey(tableID, segmentKind, name))})
	return err
}
