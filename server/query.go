package server

import (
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

// patience is how long a query waits for a shard that is starting, catching up or being mended.
const patience = 2 * time.Second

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
		if sh := r.shards[ref.ShardID]; sh != nil {
			return sh, nil
		}
		if until.IsZero() {
			until = earlier(time.Now().Add(patience), deadline)
		}
		if r.revision >= ref.Revision || !await(r.outdated, until) {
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
	if err != nil { // the broker has planned it, so their catalogs differ
		return rpc.Outdated.Errorf("%w", err)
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

// Scan implements rpc.Server.
func (s *Server) Scan(request *rpc.Request, run *exec.Run, reply *rpc.Reply) error {
	table, arrived := run.Plan().Table, time.Now()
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
		if request.EarlierScan {
			v, err = s.pins.take(key)
		} else {
			v, err = sh.pin(request, ref, stream, arrived)
		}
		if err != nil {
			return err
		}
		if err = run.Scan(v.snapshots[stream]); err == nil && request.LaterScan {
			s.pins.keep(key, v, request.Call.Deadline)
		} else if v.snapshots[stream].Sealed.Release(); err != nil {
			return sh.explain(err, request.Call.Deadline)
		}
		reply.Include(v.freshAt(arrived).UnixMilli(), v.hasGaps)
	}
	return nil
}

// explain turns the error of a scan that met damage into one that says whether to try again.
func (sh *shard) explain(err error, deadline time.Time) error {
	if errcode.Of(err) != errcode.Corrupt {
		return err
	}
	asked, until := sh.askToMend(), earlier(deadline, time.Now().Add(patience))
	v := sh.view.Load()
	for v.mended < asked && !v.gone && await(v.outdated, until) {
		v = sh.view.Load()
	}
	switch {
	case v.mended < asked && !v.gone:
		return errcode.Unavailable.Errorf("%w; it is being fetched again", err)
	case v.err == nil:
		return rpc.Outdated.Errorf("%w; it has been fetched again", err)
	case errcode.Of(v.err) == errcode.Corrupt:
		return fmt.Errorf("%w; %w", err, v.err)
	}
	return errcode.Unavailable.Errorf("%w; %w", err, v.err)
}

// pin waits for a view that is good enough for the request, and holds a stream's segments in it.
func (sh *shard) pin(request *rpc.Request, ref rpc.Shard, stream catalog.Stream, arrived time.Time) (*view, error) {
	for probed := false; ; {
		v := sh.view.Load()
		if v.gone {
			return nil, errNotHere
		} else if request.ExactEpoch && v.epoch > ref.Epoch || v.shards > ref.Of {
			return nil, rpc.Outdated.Errorf("table %q has changed, and the broker has not heard of it from etcd", sh.table.Name)
		}
		code, lack := v.lack(request, ref.Epoch, arrived)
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
func (v *view) lack(request *rpc.Request, epoch int64, arrived time.Time) (errcode.Code, string) {
	freshAsOf, limited := v.freshAt(arrived), request.MaxStaleness != rpc.NoStalenessLimit
	switch {
	case v.epoch < epoch && v.err != nil:
		return errcode.Unavailable, fmt.Sprintf("cannot be loaded: %v", v.err)
	case v.epoch < epoch:
		return errcode.Unavailable, "is still loading its segments"
	case request.WaitForLatest && v.consumes && v.reachedEnd.Before(arrived):
		return errcode.Timeout, "did not reach the end of its topic within the time limit"
	case limited && arrived.Sub(freshAsOf) > request.MaxStaleness:
		return errcode.Unavailable, "is staler than max_staleness_ms allows"
	case !limited && v.behind:
		return errcode.Unavailable, "is catching up with Kafka after a start (max_staleness_ms accepts what it has)"
	}
	return "", ""
}
