package deepstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gamaydb/gamay/disk"
)

// smallFile may use a full disk's reserve, so that the backup after a DROP TABLE still fits.
const smallFile = 1 << 20

// directory is a Store in a folder, which is made when the first file is put.
type directory struct{ root string }

func (d directory) path(name string) string { return filepath.Join(d.root, filepath.FromSlash(name)) }

func (d directory) Put(_ context.Context, name string, content *io.SectionReader) error {
	if err := disk.MakeFolder(filepath.Dir(d.path(name))); err != nil {
		return err
	}
	return disk.WriteFile(d.path(name), func(f *os.File) error {
		if content.Size() > smallFile {
			return disk.Copy(disk.Sparing(f), content)
		}
		_, err := io.Copy(f, content)
		return err
	})
}

func (d directory) Get(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(d.path(name))
}

func (d directory) List(_ context.Context, folder string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(d.root), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return unlessAbsent(err)
	})
	return names, err
}

func (d directory) Folders(context.Context) (names []string, _ error) {
	entries, err := os.ReadDir(d.root)
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, unlessAbsent(err)
}

func (d directory) Delete(_ context.Context, name string) error {
	return unlessAbsent(os.Remove(d.path(name)))
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Linked returns the Store in a folder that shares its files with their local copies by hard link.
// That halves the space, but damage to a local copy is then damage to the stored file.
func Linked(root string) Store { return linked{directory{root}} }

type linked struct{ directory }

func (l linked) LinkIn(name, path string) error {
	folder := filepath.Dir(l.path(name))
	if err := disk.MakeFolder(folder); err != nil {
		return err
	}
	if err := os.Link(path, l.path(name)); err != nil {
		return err
	}
	return disk.SyncFolder(folder)
}

func (l linked) LinkOut(name, path string) error { return os.Link(l.path(name), path) }
