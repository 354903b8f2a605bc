package commit

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/catalog"
)

// Transfers is how many files one job moves at a time.
const Transfers = 4

// Restore copies a table of another cluster's backup into this one, all or nothing. It only reads
// the other's files, which pass through a local folder. It changes image.
func (s Storage) Restore(ctx context.Context, from Archive, image catalog.Image, placement catalog.Placement, folder string) error {
	id := image.Definition.ID
	attempt, err := s.Begin(ctx, id, Folders{Work: folder})
	if err != nil {
		return err
	}
	defer attempt.End()
	if err := attempt.BeginRestore(ctx, image.Definition.Name); err != nil {
		return err
	}
	copies, copying := errgroup.WithContext(ctx)
	copies.SetLimit(Transfers)
	for _, run := range image.Runs {
		for i := 0; i < len(run) && copying.Err() == nil; i++ {
			copies.Go(func() (err error) {
				file := File{run[i], workPath(folder)}
				defer file.Remove()
				if err = from.Fetch(copying, id, file); err == nil {
					run[i], err = attempt.upload(copying, file)
				}
				return err
			})
		}
	}
	if err := cmp.Or(copies.Wait(), ctx.Err()); err != nil {
		return err
	}
	return attempt.CommitRestore(ctx, image, placement)
}
