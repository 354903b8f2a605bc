package catalog

import (
	"context"
	"maps"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/gamaydb/gamay/errcode"
)

// Image is all of a table that another cluster needs to take it over, but for the files.
type Image struct {
	Definition  Definition         `json:"definition"`
	Paused      bool               `json:"paused,omitempty"`
	Checkpoints map[int]Checkpoint `json:"checkpoints"`
	// Runs has the committed segments by their key below the table's.
	Runs    map[string][]Segment `json:"runs"`
	Imports map[string]Import    `json:"imports"`
}

// Image returns the table as it is. Its lists of segments must not be changed.
func (t *Table) Image() Image {
	image := Image{Definition{t.Spec.Definition, t.start}, t.Paused > 0, t.checkpoints, map[string][]Segment{}, t.Imports}
	for _, run := range t.committed(everySegment) {
		image.Runs[run.Key] = run.Segments
	}
	return image
}

// keysPerStage keeps a restore's transactions below etcd's default limit of 1.5 MiB.
const keysPerStage = 32

// BeginRestore makes the upload the one attempt that may restore a table, and clears what others have staged.
func (u *Upload) BeginRestore(ctx context.Context, name string) error {
	applied, err := u.catalog.change(ctx, []clientv3.Cmp{absent(idsPrefix + u.table), absent(nameKey(name))},
		clientv3.OpPut(restoringPrefix+u.table, u.Attempt), clientv3.OpDelete(tableKey(u.table), clientv3.WithPrefix()))
	switch {
	case err != nil || applied:
		return err
	case u.catalog.State().Named(name) != nil:
		return errcode.TableExists.Errorf("table %q already exists", name)
	}
	return errcode.InvalidTable.Errorf("this cluster has had and dropped table %q; restore it into a new one", name)
}

// CommitRestore stages a table's keys, and then makes it exist in one step.
func (u *Upload) CommitRestore(ctx context.Context, image Image, placement Placement) error {
	staged := []clientv3.Op{setMark(tableKey(u.table, pausedKind), image.Paused)}
	for _, key := range slices.Sorted(maps.Keys(image.Runs)) {
		staged = append(staged, put(tableKey(u.table, key), image.Runs[key]))
	}
	for id, record := range image.Imports {
		staged = append(staged, put(tableKey(u.table, importKind, id), record))
	}
	claim, name := restoringPrefix+u.table, image.Definition.Name
	checks := []clientv3.Cmp{present(uploadsPrefix + u.Attempt), absent(nameKey(name)), clientv3.Compare(clientv3.Value(claim), "=", u.Attempt)}
	last := append(founding(image.Definition, placement), clientv3.OpDelete(claim))
	for shard, checkpoint := range image.Checkpoints {
		last = append(last, put(checkpointKey(u.table, shard), checkpoint))
	}
	for _, ops := range append(slices.Collect(slices.Chunk(staged, keysPerStage)), last) {
		if applied, err := u.catalog.change(ctx, checks, ops...); err != nil {
			return err
		} else if !applied {
			return errcode.Unavailable.Errorf("table %q was created or restored by another statement, or etcd was away for too long", name)
		}
	}
	return nil
}
