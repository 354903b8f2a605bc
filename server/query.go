package server

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/realtime"
	"github.com/gamaydb/gamay/rpc"
	"github.com/gamaydb/gamay/sql"
)

const (
	// patience is how long a query waits for a shard that is starting or catching up.
	patience = 2 * time.Second
	// sealPatience is how long SEAL waits for a consumer that makes no progress, before it seals what there is.
	sealPatience = 10 * time.Second
)

var shapes = sync.Pool{New: func() any { return new(sql.Shape) }}

// await waits for a channel to close, and reports false if the time comes first.
func await(closed <-chan struct{}, until time.Time) bool {
	timer := time.NewTimer(time.Until(until))
	defer timer.Stop()
	select {
	case <-closed:
		return true
	case <-timer.C:
		return false
	}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

var errNotHere = rpc.Outdated.Errorf("a shard is not on the server that should have it")

// shard returns a shard, waiting a while in case this server's catalog lags the broker's.
func (s *Server) shard(ref rpc.Shard, deadline time.Time) (*shard, error) {
	var until time.Time
	for {
		r := s.roster.Load()
		if sh := r.shards[shardKey{ref.TableID, ref.Number}]; sh != nil {
			return sh, nil
		}
		if until.IsZero() {
			until = earlier(time.Now().Add(patience), deadline)
		}
		state := s.Storage.Catalog.State()
		if dropped := state.Revision >= ref.Epoch && state.Tables[ref.TableID] == nil; dropped || !await(r.outdated, until) {
			return nil, errNotHere
		}
	}
}

// Query implements rpc.Server.
func (s *Server) Query(request *rpc.Request, reply *rpc.Reply) error {
	// Having the shards means having their table in the catalog, which planning needs.
	for _, ref := range request.Shards {
		if _, err := s.shard(ref, request.Call.Deadline); err != nil {
			return err
		}
	}
	shape := shapes.Get().(*sql.Shape)
	defer shapes.Put(shape)
	statement, err := s.plans.Plan(request.SQL, request.Params, shape, s, request.Call.Scope)
	if err != nil {
		return err
	}
	if request.Stage >= len(statement.Stages) || statement.Stages[request.Stage].Table == nil {
		return errNotHere // a table has changed
	}
	request.Call.Literals = shape.Literals
	run, err := exec.Start(statement.Stages[request.Stage], request.Call)
	if err != nil {
		return err
	}
	defer run.Release()
	if err := s.Scan(request, run, reply); err != nil {
		return err
	}
	reply.Partial, err = run.AppendPartial(reply.Partial, request.Finish)
	return err
}

// Scan implements rpc.Scanner.
func (s *Server) Scan(request *rpc.Request, run *exec.Run, reply *rpc.Reply) error {
	p, arrived := run.Plan(), time.Now()
	table := p.Table
	s.queries.Add(1)
	stream := realtime.StreamOf(table)
	for _, ref := range request.Shards {
		if stream == catalog.Rows && ref.TableID != table.ID {
			return errNotHere // the name now belongs to another table
		}
		sh, err := s.shard(ref, request.Call.Deadline)
		if err != nil {
			return err
		}
		var v *view
		key := pinKey{request.Statement, sh, stream}
		if p.EarlierScan {
			v, err = s.pins.take(key)
		} else {
			v, err = sh.pin(request, ref.Epoch, stream, arrived)
		}
		if err != nil {
			return err
		}
		if err = run.Scan(v.snapshots[stream]); err == nil && p.LaterScan {
			s.pins.keep(key, v, request.Call.Deadline)
		} else if v.snapshots[stream].Sealed.Release(); err != nil {
			return err
		}
		reply.Include(sh.freshAsOf(v, arrived).UnixMilli(), v.hasGaps)
	}
	return nil
}

func (sh *shard) freshAsOf(v *view, now time.Time) time.Time {
	if sh.table.KafkaTopic == "" {
		return now
	}
	return v.freshAsOf
}

// pin waits for a view that is good enough for the request, and holds a stream's segments in it.
func (sh *shard) pin(request *rpc.Request, epoch int64, stream catalog.Stream, arrived time.Time) (*view, error) {
	for probed := false; ; {
		v := sh.view.Load()
		if v.gone {
			return nil, errNotHere
		} else if request.ExactEpoch && v.epoch > epoch {
			return nil, rpc.Outdated.Errorf("table %q keeps changing", sh.table.Name)
		}
		code, lack := sh.lack(v, request, epoch, arrived)
		if lack == "" {
			if v.snapshots[stream].Sealed.Acquire() {
				return v, nil
			}
			continue // replaced just now
		}
		consumer, until := sh.consumer.Load(), request.Call.Deadline
		if consumer != nil && !probed {
			consumer.Probe()
			probed = true
		}
		if code == errcode.Unavailable {
			until = earlier(until, arrived.Add(patience))
		}
		if !await(v.outdated, until) {
			if consumer != nil && consumer.Status().Err != nil {
				lack += fmt.Sprintf(": %v", consumer.Status().Err)
			}
			return nil, code.Errorf("shard %d of table %q %s", sh.number, sh.table.Name, lack)
		}
	}
}

// lack says why a view cannot answer a request, or returns "".
func (sh *shard) lack(v *view, request *rpc.Request, epoch int64, arrived time.Time) (errcode.Code, string) {
	freshAsOf, limited := sh.freshAsOf(v, arrived), request.MaxStaleness != rpc.NoStalenessLimit
	switch {
	case v.epoch < epoch && v.err != nil:
		return errcode.Unavailable, fmt.Sprintf("cannot be loaded: %v", v.err)
	case v.epoch < epoch:
		return errcode.Unavailable, "is still loading its segments"
	case request.WaitForLatest && freshAsOf.Before(arrived):
		return errcode.Timeout, "did not reach the end of its topic within the time limit"
	case limited && arrived.Sub(freshAsOf) > request.MaxStaleness:
		return errcode.Unavailable, "is staler than max_staleness_ms allows"
	case !limited && v.behind:
		return errcode.Unavailable, "is catching up with Kafka after a restart (max_staleness_ms accepts what it has)"
	}
	return "", ""
}

// Seal implements rpc.Server.
func (s *Server) Seal(ctx context.Context, ref rpc.Shard) (int64, error) {
	now := time.Now()
	sh, err := s.shard(ref, now.Add(patience))
	if err != nil {
		return 0, err
	}
	if err := sh.catchUp(ctx, ref.Epoch, now); err != nil {
		return 0, err
	}
	consumer := sh.consumer.Load()
	if consumer == nil {
		return 0, nil
	}
	revision, err := consumer.Seal(ctx)
	if err == nil {
		err = sh.awaitLoaded(ctx, revision)
	}
	if err != nil {
		return 0, errcode.Unavailable.Errorf("sealing shard %d of table %q: %w", sh.number, sh.table.Name, err)
	}
	return revision, nil
}

// catchUp waits for all that Kafka held at a time, unless Kafka is away or the consumer is stuck.
func (sh *shard) catchUp(ctx context.Context, epoch int64, at time.Time) error {
	for before := sh.consumed(); ctx.Err() == nil; {
		latest := &rpc.Request{WaitForLatest: true, MaxStaleness: rpc.NoStalenessLimit, Call: exec.Call{Deadline: time.Now().Add(sealPatience)}}
		v, err := sh.pin(latest, epoch, catalog.Rows, at)
		if err == nil {
			v.snapshots[catalog.Rows].Sealed.Release()
			return nil
		} else if errcode.Of(err) != errcode.Timeout {
			return err
		}
		after := sh.consumed()
		if after == before {
			return nil
		}
		before = after
	}
	return errcode.Timeout.Errorf("shard %d of table %q did not reach the end of its topic within the time limit", sh.number, sh.table.Name)
}

// consumed returns the sum of the offsets that the shard has reached.
func (sh *shard) consumed() (total int64) {
	if consumer := sh.consumer.Load(); consumer != nil {
		for _, p := range consumer.Status().Partitions {
			total += p.Offset
		}
	}
	return total
}

// Status implements rpc.Server.
func (s *Server) Status(context.Context) (all []rpc.ConsumerStatus, _ error) {
	for key, sh := range s.roster.Load().shards {
		consumer := sh.consumer.Load()
		if consumer == nil {
			continue
		}
		own, status := consumer.Status(), rpc.ConsumerStatus{TableID: key.tableID, Shard: key.number}
		if own.Err != nil {
			status.Error = own.Err.Error()
		}
		for _, p := range own.Partitions {
			status.Partitions = append(status.Partitions, rpc.PartitionStatus(p))
		}
		all = append(all, status)
	}
	return all, nil
}
