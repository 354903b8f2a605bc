// Package importer loads files into a table.
//
// Invariants:
//   - An import is all or nothing, across shards too.
//   - Memory does not grow with the file: one segment fills while the one before is written.
//   - Of imports with the same key, one at most takes effect.
package importer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/disk"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

const (
	concurrentImports = 2
	segmentBytes      = segment.MaxBytes / 2
	// fewestSegmentRows keeps a seal_rows that suits a stream from shredding a big file.
	fewestSegmentRows = 100_000
)

// Importer runs imports, a few at a time.
type Importer struct {
	storage commit.Storage
	folder  string
	prepare Prepare
	slots   chan struct{}
}

// Prepare readies the servers for segments that have been uploaded. If it fails, so does the import.
type Prepare func(ctx context.Context, tableID string, segments []catalog.Segment) error

// New returns an Importer that keeps its work in progress in a local folder.
func New(storage commit.Storage, folder string, prepare Prepare) *Importer {
	return &Importer{storage, folder, prepare, make(chan struct{}, concurrentImports)}
}

// File is something to import.
type File struct {
	Format  string // "parquet" or "json"
	Content io.Reader
	// Key, unless it is empty, makes a second import with that key load nothing.
	Key string
}

// Outcome describes a finished import.
type Outcome struct {
	catalog.Import
	// Repeated says that an earlier import with the same key had already loaded the rows.
	Repeated bool
}

// Import loads a file. When it returns the rows are durable, and the catalog's State has them.
func (im *Importer) Import(ctx context.Context, t *catalog.Table, file File) (Outcome, error) {
	record := catalog.Import{ID: catalog.NewID()}
	if file.Key != "" {
		hash := sha256.Sum256([]byte(file.Key))
		record.ID = hex.EncodeToString(hash[:16])
	}
	if earlier, ok := t.Imports[record.ID]; ok {
		return Outcome{earlier, true}, nil
	}
	select {
	case im.slots <- struct{}{}:
		defer func() { <-im.slots }()
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
	attempt, err := im.storage.Begin(ctx, t.Spec.ID, commit.Folders{Work: im.folder})
	if err != nil {
		return Outcome{}, err
	}
	defer attempt.End()
	if err := im.upload(ctx, t.Spec, file, attempt, record.ID); err != nil {
		return Outcome{}, err
	}
	if err := im.prepare(ctx, t.Spec.ID, attempt.Segments); err != nil {
		return Outcome{}, err
	}
	record.Attempt, record.At = attempt.Attempt, time.Now().UnixMilli()
	for _, s := range attempt.Segments {
		record.Rows += s.Rows
	}
	record, err = attempt.CommitImport(ctx, record, attempt.Segments)
	return Outcome{record, record.Attempt != attempt.Attempt}, err
}

// upload cuts the file into segments and deals them out to the shards.
func (im *Importer) upload(ctx context.Context, t *schema.Table, file File, attempt *commit.Attempt, importID string) error {
	writer, ctx := errgroup.WithContext(ctx)
	writer.SetLimit(1)
	rows, shard := segment.NewMutable(t), rand.IntN(t.Shards)
	mostRows := segment.FullRows
	if t.HasOption("seal_rows") {
		mostRows = max(t.SealRows, fewestSegmentRows)
	}
	flush := func() {
		full, record := rows, catalog.Segment{Shard: shard, Import: importID}
		rows, shard = segment.NewMutable(t), (shard+1)%t.Shards
		writer.Go(func() error { return attempt.Add(ctx, full.View().Draft(), segment.FullSpeed, record) })
	}
	err := im.read(ctx, t, file, func(batch vector.Batch) error {
		if rows.Append(batch); rows.Rows() >= mostRows || rows.Bytes() >= segmentBytes {
			flush()
		}
		return ctx.Err()
	})
	if err == nil && rows.Rows() > 0 {
		flush()
	}
	if failure := writer.Wait(); failure != nil {
		return failure
	}
	return err
}

func (im *Importer) read(ctx context.Context, t *schema.Table, file File, emit func(vector.Batch) error) error {
	switch file.Format {
	case "json":
		return format.ReadJSONLines(file.Content, t, emit)
	case "parquet":
		// A Parquet file is read from its end, so it is put on disk first.
		spool, err := os.CreateTemp(im.folder, "import-*.parquet")
		if err != nil {
			return err
		}
		defer spool.Close()
		unlinked := os.Remove(spool.Name())
		if _, err := io.Copy(disk.Sparing(spool), file.Content); err != nil || unlinked != nil {
			return errors.Join(err, unlinked)
		}
		return format.ReadParquet(ctx, spool, t, emit)
	}
	return errcode.BadRequest.Errorf("format %s is not supported; use format=parquet, or format=json for JSON lines", errcode.Quote(file.Format))
}
