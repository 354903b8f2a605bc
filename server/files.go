package server

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

const (
	// The times between tries at a file that could not be fetched again, and at one whose stored copy is damaged too.
	mendPause, hopelessPause = 2 * time.Second, time.Minute
	// trustTime is how long a page counts as verified. The system may read it from the disk again meanwhile.
	trustTime    = 10 * time.Minute
	tidyInterval = time.Minute
)

// files is the local copies of one shard's committed segments.
type files struct {
	archive  commit.Archive
	tableID  string
	folder   string
	families families

	// Only the shard's own goroutine uses these.
	copies    map[string]*localCopy
	trustedAt time.Time
}

type localCopy struct {
	*segment.Sealed
	// unmended says why the file is still damaged. Its other pages serve meanwhile.
	unmended error
	nextTry  time.Time
}

func (c *localCopy) needsMending() bool {
	return c.Damage() != nil || c.unmended != nil && time.Now().After(c.nextTry)
}

func (f *files) local(record catalog.Segment) commit.File {
	return commit.File{Segment: record, Path: filepath.Join(f.folder, record.Name)}
}

func (f *files) openLocal(record catalog.Segment) (*segment.Sealed, error) {
	sealed, err := f.families[record.Stream].Open(f.local(record).Path)
	if err == nil && sealed.Rows != record.Rows {
		sealed.Release()
		return nil, errcode.Corrupt.Errorf("segment %s has %d rows, want %d", record.Name, sealed.Rows, record.Rows)
	}
	return sealed, err
}

func (f *files) fetch(ctx context.Context, record catalog.Segment) (*segment.Sealed, error) {
	if err := f.archive.Fetch(ctx, f.tableID, f.local(record)); err != nil {
		return nil, err
	}
	return f.openLocal(record)
}

// openVerified reads all of the local copy first, and fetches it if it is missing or damaged.
func (f *files) openVerified(ctx context.Context, record catalog.Segment) (*segment.Sealed, error) {
	if f.local(record).Verify() != nil {
		return f.fetch(ctx, record)
	}
	return f.openLocal(record)
}

// renew opens a segment, or replaces a copy that needs mending.
func (f *files) renew(ctx context.Context, record catalog.Segment, old *localCopy) (_ *localCopy, err error) {
	c := &localCopy{}
	if old == nil {
		if c.Sealed, err = f.openLocal(record); err != nil && errcode.Of(err) != errcode.Unsupported {
			c.Sealed, err = f.fetch(ctx, record)
		}
		return c, err
	}
	if time.Now().After(old.nextTry) {
		slog.Warn("fetching a damaged segment again", "error", errors.Join(old.Damage(), old.unmended))
		if c.Sealed, old.unmended = f.openVerified(ctx, record); old.unmended == nil {
			return c, nil
		} else if old.nextTry = time.Now().Add(mendPause); errcode.Of(old.unmended) == errcode.Corrupt {
			old.nextTry = time.Now().Add(hopelessPause)
		}
	}
	// A new mapping verifies its pages anew.
	if c.Sealed, err = f.openLocal(record); err != nil {
		return nil, old.unmended
	}
	c.unmended, c.nextTry = old.unmended, old.nextTry
	return c, nil
}

// open returns the segments of each stream. They stay open until they are dropped, or opened again.
func (f *files) open(ctx context.Context, records []catalog.Segment) (lists [catalog.Streams][]*segment.Sealed, _ error) {
	renewed := make([]*localCopy, len(records))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(commit.Transfers)
	for i, record := range records {
		if old := f.copies[record.Name]; old == nil || old.needsMending() {
			group.Go(func() error {
				c, err := f.renew(ctx, record, old)
				if err == nil {
					renewed[i] = c
				}
				return err
			})
		}
	}
	err := group.Wait()
	for i, record := range records {
		if old := f.copies[record.Name]; renewed[i] != nil {
			if f.copies[record.Name] = renewed[i]; old != nil {
				old.Release()
			}
		}
		if err == nil {
			lists[record.Stream] = append(lists[record.Stream], f.copies[record.Name].Sealed)
		}
	}
	return lists, err
}

// inspect reports whether open has a file to mend.
func (f *files) inspect() (needsMending bool) {
	distrust := time.Since(f.trustedAt) >= trustTime
	if distrust {
		f.trustedAt = time.Now()
	}
	for _, c := range f.copies {
		if needsMending = needsMending || c.needsMending(); distrust {
			c.Distrust()
		}
	}
	return needsMending
}

// unmended says why one of the files is still damaged, if any is.
func (f *files) unmended() error {
	for _, c := range f.copies {
		if c.unmended != nil {
			return c.unmended
		}
	}
	return nil
}

// hasOthers reports whether dropOthers would drop any.
func (f *files) hasOthers(records []catalog.Segment) bool {
	others := len(f.copies)
	for _, record := range records {
		others -= vector.Bit(f.copies[record.Name] != nil)
	}
	return others > 0
}

// prefetch makes local copies of segments that are about to be committed.
func (f *files) prefetch(ctx context.Context, records []catalog.Segment) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(commit.Transfers)
	for _, record := range records {
		group.Go(func() error { return f.archive.Fetch(ctx, f.tableID, f.local(record)) })
	}
	return group.Wait()
}

// dropOthers lets go of the open segments that are not among the records.
func (f *files) dropOthers(records []catalog.Segment, deleteFiles bool) {
	kept := make(map[string]bool, len(records))
	for _, record := range records {
		kept[record.Name] = true
	}
	for name, c := range f.copies {
		if kept[name] {
			continue
		}
		delete(f.copies, name)
		if c.Release(); deleteFiles {
			_ = os.Remove(filepath.Join(f.folder, name)) // or else tidyCache does
		}
	}
}

// tidyCache removes what lost commits, crashes and absences leave behind, until ctx ends. It
// starts late, so that a server which is given its shards back still has their files.
func (s *Server) tidyCache(ctx context.Context) {
	for catalog.Pause(ctx, tidyInterval) {
		state, wanted := s.Storage.Catalog.State(), map[string]bool{}
		for _, t := range state.Tables {
			for _, file := range t.Files() {
				wanted[file.Name] = t.Placement.Has(file.Shard, s.Identity.ID)
			}
		}
		entries, err := os.ReadDir(s.Folders.Cache)
		for _, entry := range entries {
			if wanted[entry.Name()] || state.Uploads[commit.AttemptOf(entry.Name())] {
				continue
			}
			if info, gone := entry.Info(); gone == nil && time.Since(info.ModTime()) >= tidyInterval { // so not being fetched
				err = errors.Join(err, os.Remove(filepath.Join(s.Folders.Cache, entry.Name())))
			}
		}
		if err != nil {
			slog.Warn("cannot tidy the local copies of segments", "error", err)
		}
	}
}
