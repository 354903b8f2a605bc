// Package commit is the one way in which files become part of a table: write them, record the
// attempt, upload them, and then switch them on in one etcd transaction.
//
// Invariants:
//   - A file in the catalog is whole and durable in the deep store.
//   - Each attempt has its own file names, so a retry never meets a stale file.
//   - Every copy of a file, up or down, is checked against the checksum that it was written with.
//   - The collector deletes only files that no attempt can commit any more, and no retained backup lists.
package commit

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/deepstore"
	"github.com/gamaydb/gamay/segment"
)

// Storage is a cluster's catalog and its part of the deep store.
type Storage struct {
	Catalog *catalog.Catalog
	Store   deepstore.Store
}

// Own returns this cluster's files.
func (s Storage) Own() Archive { return Archive{s.Store, s.Catalog.ClusterID} }

// Archive is one cluster's folder in a deep store.
//
//	CLUSTER/TABLE/ATTEMPT-N.seg              a segment
//	CLUSTER/catalog/REVISION-TIME.json.gz    a Backup
type Archive struct {
	Store   deepstore.Store
	Cluster string
}

func (a Archive) segmentName(tableID, name string) string { return path.Join(a.Cluster, tableID, name) }

// AttemptOf returns the attempt that uploaded the file with the given name.
func AttemptOf(name string) string {
	attempt, _, _ := strings.Cut(path.Base(name), "-")
	return attempt
}

// Folders are where a process keeps files.
type Folders struct {
	// Work holds files that are being built, and is emptied at each start.
	Work string
	// Cache, if there is one, gets each file that is uploaded, so that it need not be fetched.
	Cache string
}

// Attempt is one try at adding segments to a table. Commit it through its Upload, then End it.
type Attempt struct {
	*catalog.Upload
	// Segments has what was uploaded, in order.
	Segments []catalog.Segment

	archive Archive
	tableID string
	folders Folders
	mu      sync.Mutex
	named   int
}

// Begin starts an attempt.
func (s Storage) Begin(ctx context.Context, tableID string, folders Folders) (*Attempt, error) {
	upload, err := s.Catalog.BeginUpload(ctx, tableID)
	if err != nil {
		return nil, err
	}
	return &Attempt{Upload: upload, archive: s.Own(), tableID: tableID, folders: folders}, nil
}

// Add writes rows to a file and uploads it.
func (a *Attempt) Add(ctx context.Context, rows *segment.Draft, pace segment.Pace, record catalog.Segment) error {
	file, err := Write(a.folders.Work, rows, pace, record)
	if err != nil {
		return err
	}
	defer file.Remove()
	return a.Send(ctx, file)
}

// Send uploads a file, and appends its record to Segments.
func (a *Attempt) Send(ctx context.Context, file File) error {
	file.Attempt = a.Attempt
	record, err := a.upload(ctx, file)
	if err == nil {
		a.Segments = append(a.Segments, record)
	}
	return err
}

// upload stores a file under a new name. It is safe for concurrent use.
func (a *Attempt) upload(ctx context.Context, file File) (catalog.Segment, error) {
	a.mu.Lock()
	file.Name, a.named = fmt.Sprintf("%s-%d.seg", a.Attempt, a.named), a.named+1
	a.mu.Unlock()
	if err := a.archive.put(ctx, a.tableID, file); err != nil {
		return catalog.Segment{}, fmt.Errorf("upload a segment: %w", err)
	}
	if a.folders.Cache != "" {
		_ = os.Link(file.Path, filepath.Join(a.folders.Cache, file.Name)) // or else it is fetched
	}
	return file.Segment, nil
}
