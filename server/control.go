package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/rpc"
)

// currentShard returns a shard, unless this server's catalog stays behind the broker's.
func (s *Server) currentShard(ctx context.Context, ref rpc.Shard) (*shard, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.Storage.Catalog.Await(ctx, ref.Revision); err != nil {
		return nil, err
	}
	return s.shard(ref, time.Now().Add(patience))
}

// Prefetch implements rpc.Control.
func (s *Server) Prefetch(ctx context.Context, ref rpc.Shard, segments []catalog.Segment) error {
	sh, err := s.currentShard(ctx, ref)
	if err != nil {
		return err
	}
	return sh.files.prefetch(ctx, segments)
}

// Seal implements rpc.Control.
func (s *Server) Seal(ctx context.Context, ref rpc.Shard) (revision int64, _ error) {
	now := time.Now()
	sh, err := s.currentShard(ctx, ref)
	if err != nil {
		return 0, err
	}
	for err = sh.awaitLoaded(ctx, ref.Revision); err == nil; err = ctx.Err() {
		// If another replica's commit stops this consumer, the next one seals the rest.
		if revision, err = sh.seal(ctx, now); !errors.Is(err, realtime.ErrStopped) {
			break
		}
		catalog.Pause(ctx, time.Millisecond)
	}
	if err == nil {
		err = sh.awaitLoaded(ctx, revision)
	}
	if err != nil {
		return 0, errcode.Unavailable.Errorf("sealing shard %d of table %q: %w", sh.number, sh.table.Name, err)
	}
	return revision, nil
}

// seal seals all that Kafka held at a time, or less if Kafka is away or the consumer is paused or stuck.
func (sh *shard) seal(ctx context.Context, at time.Time) (revision int64, _ error) {
	consumer := sh.consumer.Load()
	if v := sh.view.Load(); v.gone || v.consumes && consumer == nil {
		return 0, errNotHere
	} else if consumer == nil {
		return 0, nil
	}
	for before, after := int64(-1), consumed(consumer); after != before; before, after = after, consumed(consumer) {
		patient, cancel := context.WithTimeout(ctx, realtime.Patience)
		err := sh.awaitEnd(patient, at)
		if cancel(); ctx.Err() != nil {
			return 0, errors.New("it did not reach the end of its topic within the time limit")
		} else if err == nil {
			break
		}
	}
	v := sh.view.Load()
	revision, err := consumer.Seal(ctx, v.paused && !v.behind && !v.held)
	if t := sh.server.Storage.Catalog.State().Tables[sh.table.ID]; t != nil {
		revision = max(revision, t.Revision) // another replica may have committed the rows
	}
	return revision, err
}

// consumed returns the sum of the offsets that a consumer has reached.
func consumed(consumer *realtime.Consumer) (total int64) {
	for _, p := range consumer.Status().Partitions {
		total += p.Offset
	}
	return total
}

// awaitEnd waits until the shard's consumer has all that Kafka held at a time, unless it is not to consume.
func (sh *shard) awaitEnd(ctx context.Context, at time.Time) error {
	consumer := sh.consumer.Load()
	if consumer == nil {
		return nil
	}
	consumer.Probe()
	for v := sh.view.Load(); (v.reachedEnd.Before(at) || v.held) && v.consumes && !v.paused; v = sh.view.Load() {
		select {
		case <-v.outdated:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// CatchUp implements rpc.Control.
func (s *Server) CatchUp(ctx context.Context, refs []rpc.Shard) error {
	now := time.Now()
	for _, ref := range refs {
		sh, err := s.shard(ref, now.Add(patience))
		if err != nil || sh.view.Load().behind {
			continue // it gives no answer before it has caught up
		}
		if err := cmp.Or(sh.awaitLoaded(ctx, ref.Revision), sh.awaitEnd(ctx, now)); err != nil {
			return errcode.Timeout.Errorf("shard %d of table %q has not caught up: %w", sh.number, sh.table.Name, err)
		}
	}
	return nil
}

func (v *view) isReady() bool { return v.epoch > 0 && !v.behind && v.err == nil }

// Ready implements rpc.Server.
func (s *Server) Ready() bool {
	r := s.roster.Load()
	ready := r.revision > 0
	for _, sh := range r.shards {
		ready = ready && sh.view.Load().isReady()
	}
	s.wasReady.CompareAndSwap(false, ready)
	return s.wasReady.Load()
}

// Status implements rpc.Control.
func (s *Server) Status(_ context.Context, partitions bool) (all []rpc.ShardStatus, _ error) {
	const ages = 10 * 365 * 24 * time.Hour
	now := time.Now()
	for id, sh := range s.roster.Load().shards {
		v, own := sh.view.Load(), realtime.Status{}
		status := rpc.ShardStatus{ShardID: id, Ready: v.isReady(), Staleness: min(now.Sub(v.freshAt(now)), ages)}
		if consumer := sh.consumer.Load(); consumer != nil && partitions {
			own = consumer.Status()
		}
		if err := errors.Join(v.err, own.Err); err != nil {
			status.Error = err.Error()
		}
		for _, p := range own.Partitions {
			status.Partitions = append(status.Partitions, rpc.PartitionStatus(p))
		}
		all = append(all, status)
	}
	return all, nil
}
