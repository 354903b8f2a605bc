// Package deepstore keeps the durable copy of every segment file.
//
// Invariants:
//   - A file is written once, under a name that is never used again.
//   - When Put returns, the file survives a crash. No reader ever sees part of one.
package deepstore

import (
	"context"
	"fmt"
	"net/url"
)

// Store is a flat space of files. Names have slashes.
type Store interface {
	// Put stores the synced local file at path, which must not change afterwards.
	Put(ctx context.Context, name, path string) error
	// Fetch makes a local copy at path.
	Fetch(ctx context.Context, name, path string) error
	// List returns the names below a folder, unfinished files included.
	List(ctx context.Context, folder string) ([]string, error)
	// Delete removes a file, if it is there.
	Delete(ctx context.Context, name string) error
}

// Open returns the store at a URL such as file:///var/lib/gamay/deep.
func Open(location string) (Store, error) {
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "file" || u.Host != "" || u.Path == "" {
		return nil, fmt.Errorf("deep store %q is not supported; give a folder, as in file:///var/lib/gamay/deep", location)
	}
	return OpenDirectory(u.Path)
}
