// Package disk writes local files so that they survive a crash.
//
// Invariants:
//   - A file that WriteFile makes is whole or absent, and readable by its owner alone.
//   - Writes through Sparing leave room on the disk for small files and an embedded etcd.
package disk

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gamaydb/gamay/errcode"
)

// Unfinished returns a name beside path for a file that is to become path.
func Unfinished(path string) string { return path + "." + rand.Text() + ".tmp" }

// WriteFile makes or replaces a file.
func WriteFile(path string, write func(*os.File) error) error {
	unfinished := Unfinished(path)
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
	return SyncFolder(filepath.Dir(path))
}

// MakeFolder is os.MkdirAll that also syncs each new entry.
func MakeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o750); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncFolder(filepath.Dir(path))
}

// EmptyFolder makes a folder with nothing in it.
func EmptyFolder(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.MkdirAll(path, 0o700)
}

// SyncFolder makes a folder's entries durable.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// mostReserved is kept free, or a tenth of a disk that is small. etcd ends the process if it cannot write.
const mostReserved = 256 << 20

// ErrFull is the error of a write through Sparing that does not fit.
var ErrFull = errcode.Unavailable.Errorf("the disk is full")

// Sparing returns a writer to f that fails before the disk is quite full.
func Sparing(f *os.File) io.Writer { return sparing{f} }

type sparing struct{ file *os.File }

func (s sparing) Write(data []byte) (int, error) {
	var stat unix.Statfs_t
	if err := unix.Fstatfs(int(s.file.Fd()), &stat); err == nil && stat.Blocks > 0 {
		block := uint64(stat.Bsize)
		free, reserved := stat.Bavail*block, min(stat.Blocks*block/10, mostReserved)
		if free < reserved+uint64(len(data)) {
			return 0, fmt.Errorf("%w: %s has %s free, and %s are kept in reserve",
				ErrFull, filepath.Dir(s.file.Name()), mebibytes(free), mebibytes(reserved))
		}
	}
	return s.file.Write(data)
}

func mebibytes(n uint64) string { return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20)) }

// Copy writes all of content to out.
func Copy(out io.Writer, content io.Reader) error {
	// Aligned writes of this size let Linux cache and map the file in huge pages.
	const hugePage = 2 << 20
	buffered := bufio.NewWriterSize(out, hugePage)
	if _, err := buffered.ReadFrom(content); err != nil {
		return err
	}
	return buffered.Flush()
}
