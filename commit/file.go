package commit

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/deepstore"
	"github.com/gamaydb/gamay/disk"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/segment"
)

// File is a local segment file, and what it should hold.
type File struct {
	catalog.Segment
	Path string
}

// tally takes the length and the checksum of what is written to it.
type tally struct {
	hash.Hash32
	bytes int64
}

func newTally() *tally { return &tally{Hash32: crc32.New(crc32.MakeTable(crc32.Castagnoli))} }

func (t *tally) Write(data []byte) (int, error) {
	t.bytes += int64(len(data))
	return t.Hash32.Write(data)
}

func (t *tally) check(record catalog.Segment, where string) error {
	if t.bytes != record.Bytes || t.Sum32() != record.Checksum {
		return errcode.Corrupt.Errorf("segment %s is damaged %s: it has %d bytes with checksum %08x, want %d with %08x",
			record.Name, where, t.bytes, t.Sum32(), record.Bytes, record.Checksum)
	}
	return nil
}

func workPath(folder string) string { return filepath.Join(folder, catalog.NewID()+".seg") }

// Write seals rows into a new file in a folder, and completes record but for its name and attempt.
func Write(folder string, rows *segment.Draft, pace segment.Pace, record catalog.Segment) (File, error) {
	f, sum := File{record, workPath(folder)}, newTally()
	err := disk.WriteFile(f.Path, func(out *os.File) error {
		summary, err := rows.Write(io.MultiWriter(disk.Sparing(out), sum), pace)
		f.Rows, f.MinTime, f.MaxTime, f.MiddleTime = summary.Rows, summary.Times.Min, summary.Times.Max, summary.MiddleTime
		return err
	})
	if f.Bytes, f.Checksum = sum.bytes, sum.Sum32(); err != nil {
		return File{}, fmt.Errorf("write a segment: %w", err)
	}
	return f, nil
}

// Remove deletes the file.
func (f File) Remove() { _ = os.Remove(f.Path) } // or else the next start does

// Verify reads the whole file. If it is missing or not as it was written, the error's code is Corrupt.
func (f File) Verify() error {
	local, err := os.Open(f.Path)
	sum := newTally()
	if err == nil {
		defer local.Close()
		_, err = io.Copy(sum, local)
	}
	if err != nil {
		return errcode.Corrupt.Errorf("segment %s cannot be read: %w", f.Name, err)
	}
	return sum.check(f.Segment, "on disk")
}

// put stores a file. Checking it afterwards also finds damage that was done meanwhile.
func (a Archive) put(ctx context.Context, tableID string, f File) error {
	name := a.segmentName(tableID, f.Name)
	if linker, ok := a.Store.(deepstore.Linker); ok && linker.LinkIn(name, f.Path) == nil {
		return f.Verify()
	}
	local, err := os.Open(f.Path)
	if err == nil {
		defer local.Close()
		err = a.Store.Put(ctx, name, io.NewSectionReader(local, 0, f.Bytes))
	}
	if damage := f.Verify(); damage != nil {
		return damage
	}
	return err
}

// Fetch makes or replaces a local file with a verified copy from the deep store.
func (a Archive) Fetch(ctx context.Context, tableID string, f File) (err error) {
	const tries = 3 // a transfer may break off or be garbled
	name := a.segmentName(tableID, f.Name)
	if a.linkOut(name, f) == nil {
		return nil
	}
	for range tries {
		body, failure := a.Store.Get(ctx, name)
		if err = failure; err != nil {
			break // the store has tried again itself
		}
		err = disk.WriteFile(f.Path, func(out *os.File) error {
			sum := newTally()
			if err := disk.Copy(io.MultiWriter(disk.Sparing(out), sum), io.LimitReader(body, f.Bytes+1)); err != nil {
				return err
			}
			return sum.check(f.Segment, "in the deep store")
		})
		if _ = body.Close(); err == nil {
			return nil
		}
	}
	return fmt.Errorf("fetch segment %s: %w", f.Name, err)
}

func (a Archive) linkOut(name string, f File) error {
	linker, ok := a.Store.(deepstore.Linker)
	if !ok {
		return errors.ErrUnsupported
	}
	link := File{f.Segment, disk.Unfinished(f.Path)}
	defer link.Remove()
	if err := linker.LinkOut(name, link.Path); err != nil {
		return err
	} else if err := link.Verify(); err != nil {
		return err
	}
	return os.Rename(link.Path, f.Path)
}
