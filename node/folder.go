package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gamaydb/gamay/disk"
)

// folderVersion is the version of a data folder's layout.
const folderVersion = "1"

// Folder is a data folder that this process has to itself.
type Folder string

// ClaimFolder creates a data folder if need be, and locks it until the node stops.
func (n *Node) ClaimFolder(path string) (Folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	f := Folder(path)
	lock, err := os.OpenFile(f.Path("lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return "", err
	}
	n.OnStop(func() { _ = lock.Close() })
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return "", fmt.Errorf("data folder %s is in use by another process: %w", path, err)
	}
	version, err := f.Remember("format-version", folderVersion)
	if err == nil && version != folderVersion {
		err = fmt.Errorf("data folder %s has format version %s, and this release reads version %s", path, version, folderVersion)
	}
	return f, err
}

// Path returns the path of an entry.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Remember returns the text of a file, which it first creates with fresh if there is none.
func (f Folder) Remember(name, fresh string) (string, error) {
	text, err := os.ReadFile(f.Path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return strings.TrimSpace(string(text)), err
	}
	return fresh, disk.WriteFile(f.Path(name), func(out *os.File) error {
		_, err := out.WriteString(fresh + "\n")
		return err
	})
}
