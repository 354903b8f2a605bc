package commit

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
)

const (
	backupFolder = "catalog"
	backupName   = "%020d-%d.json.gz"
)

// Backup is a copy of the catalog in a deep store, as of one revision.
type Backup struct {
	Archive
	Revision int64
	At       time.Time
}

// Content is what a Backup holds. Its version is the catalog's.
type Content struct {
	FormatVersion int                      `json:"format_version"`
	Tables        []catalog.Image          `json:"tables"`
	Queries       map[string]*schema.Query `json:"queries"`
	Keys          map[string]catalog.Key   `json:"keys"`
}

func (b Backup) name() string {
	return path.Join(b.Cluster, backupFolder, fmt.Sprintf(backupName, b.Revision, b.At.UnixMilli()))
}

// BackUp copies the catalog, as far as this process knows it, to the deep store.
func (s Storage) BackUp(ctx context.Context) error {
	_, err := s.Own().backUp(ctx, s.Catalog.State(), time.Now())
	return err
}

func (a Archive) backUp(ctx context.Context, state *catalog.State, now time.Time) (Backup, error) {
	b, content := Backup{a, state.Revision, time.UnixMilli(now.UnixMilli())}, Content{FormatVersion: catalog.FormatVersion, Queries: state.Queries, Keys: state.Keys}
	for _, t := range state.Sorted() {
		content.Tables = append(content.Tables, t.Image())
	}
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	err := cmp.Or(json.NewEncoder(packer).Encode(content), packer.Close())
	if err == nil {
		err = a.Store.Put(ctx, b.name(), io.NewSectionReader(bytes.NewReader(packed.Bytes()), 0, int64(packed.Len())))
	}
	if err != nil {
		return b, errcode.Unavailable.Errorf("back up the catalog: %w", err)
	}
	return b, nil
}

// Backups lists the cluster's backups, oldest first.
func (a Archive) Backups(ctx context.Context) ([]Backup, error) {
	names, err := a.Store.List(ctx, path.Join(a.Cluster, backupFolder))
	return a.backupsAmong(names), err
}

func (a Archive) backupsAmong(names []string) (backups []Backup) {
	for _, name := range names {
		b, millis := Backup{Archive: a}, int64(0)
		_, _ = fmt.Sscanf(path.Base(name), backupName, &b.Revision, &millis) // checked by writing it again
		if b.At = time.UnixMilli(millis); b.name() == name {
			backups = append(backups, b)
		}
	}
	slices.SortFunc(backups, func(a, b Backup) int { return cmp.Or(cmp.Compare(a.Revision, b.Revision), a.At.Compare(b.At)) })
	return backups
}

// Read returns the backup's content.
func (b Backup) Read(ctx context.Context) (Content, error) {
	body, err := b.Store.Get(ctx, b.name())
	if err != nil {
		return Content{}, errcode.Unavailable.Errorf("read backup %s: %w", b.name(), err)
	}
	defer body.Close()
	packed, err := io.ReadAll(body)
	if err != nil {
		return Content{}, errcode.Unavailable.Errorf("read backup %s: %w", b.name(), err)
	}
	var content Content
	if err := unpack(packed, &content); err != nil {
		return Content{}, errcode.Corrupt.Errorf("backup %s is damaged: %w", b.name(), err)
	} else if content.FormatVersion != catalog.FormatVersion {
		return Content{}, errcode.Unsupported.Errorf("backup %s has format version %d, and this release reads version %d",
			b.name(), content.FormatVersion, catalog.FormatVersion)
	}
	return content, nil
}

// unpack reads to the end, where gzip has its checksum.
func unpack(packed []byte, content *Content) error {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, content)
}
