// Package deepstore keeps the durable copy of every segment file, and the backups of the catalog.
//
// Invariants:
//   - A file is written once, under a name that is never used again.
//   - When Put returns, the file survives a crash. No reader ever sees part of one.
//   - No error or log shows a credential.
package deepstore

import (
	"context"
	"io"
	"net/url"

	"github.com/gamaydb/gamay/errcode"
)

// Store is a flat space of files. Names have slashes.
type Store interface {
	Put(ctx context.Context, name string, content *io.SectionReader) error
	// Get opens a file. If there is none, the error is fs.ErrNotExist.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	// List returns the names below a folder, unfinished files included.
	List(ctx context.Context, folder string) ([]string, error)
	// Folders returns the folders at the top.
	Folders(ctx context.Context) ([]string, error)
	// Delete removes a file, if it is there.
	Delete(ctx context.Context, name string) error
}

// Linker is a Store that can share files with local copies, where it would else copy their bytes.
type Linker interface {
	// LinkIn stores the synced file at path. LinkOut makes path a name of a stored file.
	LinkIn(name, path string) error
	LinkOut(name, path string) error
}

// Open returns the store at a URL such as file:///var/lib/gamay/deep or s3://bucket/prefix.
func Open(location string) (Store, error) {
	switch u, err := url.Parse(location); {
	case err != nil:
	case u.User != nil:
		return nil, errcode.BadRequest.Errorf("a deep store's URL takes no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case u.Scheme == "file" && u.Host == "" && u.Path != "":
		return directory{u.Path}, nil
	case u.Scheme == "s3" && u.Host != "":
		return openBucket(u)
	}
	return nil, errcode.BadRequest.Errorf("a deep store is a folder, as in file:///var/lib/gamay/deep, or a bucket, as in s3://bucket/prefix")
}
