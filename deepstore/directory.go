package deepstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// directory is a Store in a folder. Where it can, it shares files with local copies by hard link.
type directory struct{ root string }

// OpenDirectory returns the Store in the folder root, which it creates if need be.
func OpenDirectory(root string) (Store, error) {
	if err := makeFolder(root); err != nil {
		return nil, fmt.Errorf("open the deep store: %w", err)
	}
	return directory{root}, nil
}

func (d directory) path(name string) string { return filepath.Join(d.root, filepath.FromSlash(name)) }

func (d directory) Put(_ context.Context, name, path string) error {
	target := d.path(name)
	if err := makeFolder(filepath.Dir(target)); err != nil {
		return err
	}
	if err := linkOrCopy(path, target); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(target))
}

func (d directory) Fetch(_ context.Context, name, path string) error {
	return linkOrCopy(d.path(name), path)
}

func (d directory) List(_ context.Context, folder string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(d.root), folder, func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

func (d directory) Delete(_ context.Context, name string) error {
	if err := os.Remove(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return WriteFile(to, func(out io.Writer) error {
		_, err := io.Copy(out, source)
		return err
	})
}

// WriteFile makes a local file, readable by its owner alone, that is whole or absent after a crash.
func WriteFile(path string, write func(io.Writer) error) error {
	unfinished := path + "." + rand.Text() + ".tmp"
	f, err := os.OpenFile(unfinished, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(unfinished, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(unfinished))
	}
	return syncFolder(filepath.Dir(path))
}

// makeFolder is os.MkdirAll that also syncs each new entry.
func makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o750); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
