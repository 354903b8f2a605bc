// Package commit is the one way in which files become part of a table: record the attempt,
// write and upload the files, and then switch them on in one etcd transaction.
//
// Invariants:
//   - A file in the catalog is whole and durable in the deep store.
//   - Each attempt has its own file names, so a retry never meets a stale file.
//   - The collector deletes only files that no attempt can commit any more.
package commit

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/deepstore"
	"github.com/gamaydb/gamay/segment"
)

// Storage is a cluster's catalog and its part of the deep store.
type Storage struct {
	Catalog *catalog.Catalog
	Store   deepstore.Store
}

func (s Storage) storedName(tableID, name string) string {
	return path.Join(s.Catalog.ClusterID, tableID, name)
}

// Fetch makes a local copy of a table's segment at path.
func (s Storage) Fetch(ctx context.Context, tableID, name, path string) error {
	if err := s.Store.Fetch(ctx, s.storedName(tableID, name), path); err != nil {
		return fmt.Errorf("fetch segment %s from the deep store: %w", name, err)
	}
	return nil
}

// Attempt is one try at adding segments to a table. Commit it through its Upload, then End it.
type Attempt struct {
	*catalog.Upload
	Segments []catalog.Segment

	storage Storage
	tableID string
	folder  string
}

// Begin starts an attempt that builds its files in a local folder.
func (s Storage) Begin(ctx context.Context, tableID, folder string) (*Attempt, error) {
	upload, err := s.Catalog.BeginUpload(ctx, tableID)
	if err != nil {
		return nil, err
	}
	return &Attempt{Upload: upload, storage: s, tableID: tableID, folder: folder}, nil
}

// Add seals rows into a file and uploads it. It completes record and appends it to Segments.
func (a *Attempt) Add(ctx context.Context, rows *segment.Draft, pace segment.Pace, record catalog.Segment) error {
	record.Attempt, record.Name = a.Attempt, fmt.Sprintf("%s-%d.seg", a.Attempt, len(a.Segments))
	local := filepath.Join(a.folder, record.Name)
	err := deepstore.WriteFile(local, func(out io.Writer) error {
		summary, err := rows.Write(out, pace)
		record.Rows, record.MinTime, record.MaxTime, record.MiddleTime = summary.Rows, summary.Times.Min, summary.Times.Max, summary.MiddleTime
		return err
	})
	if err != nil {
		return fmt.Errorf("write segment: %w", err)
	}
	defer os.Remove(local)
	info, err := os.Stat(local)
	if err != nil {
		return err
	}
	record.Bytes = info.Size()
	if err := a.storage.Store.Put(ctx, a.storage.storedName(a.tableID, record.Name), local); err != nil {
		return fmt.Errorf("upload segment: %w", err)
	}
	a.Segments = append(a.Segments, record)
	return nil
}
