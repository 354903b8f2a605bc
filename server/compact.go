package server

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/compaction"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/rpc"
)

const compactionInterval = 5 * time.Second

func (sh *shard) forCompaction() compaction.Shard {
	return compaction.Shard{Table: sh.table, Number: sh.number, Open: sh.files.openVerified}
}

// compactAll merges the segments of the shards that this server leads, in the background until ctx ends.
func (s *Server) compactAll(ctx context.Context) {
	for catalog.Pause(ctx, compactionInterval) {
		var shards []compaction.Shard
		for _, sh := range s.roster.Load().shards {
			if leads, _ := sh.Role(); leads {
				shards = append(shards, sh.forCompaction())
			}
		}
		if err := s.compactor.Background(ctx, shards, time.Now()); err != nil && ctx.Err() == nil {
			slog.Warn("cannot merge segments; will try again", "error", err)
		}
	}
}

// Compact implements rpc.Control.
func (s *Server) Compact(ctx context.Context, ref rpc.Shard) (int64, error) {
	sh, err := s.currentShard(ctx, ref)
	if err != nil {
		return 0, err
	}
	var revision int64
	for ; err == nil; err = ctx.Err() {
		if revision, err = s.compactor.Thoroughly(ctx, sh.forCompaction()); !errors.Is(err, catalog.ErrMergeLost) {
			break // otherwise another replica has merged some
		}
	}
	if err == nil {
		err = sh.awaitLoaded(ctx, revision)
	}
	if err != nil && !errors.Is(err, catalog.ErrTableGone) {
		return 0, errcode.Unavailable.Errorf("compacting shard %d of table %q: %w", sh.number, sh.table.Name, err)
	}
	return revision, err
}
