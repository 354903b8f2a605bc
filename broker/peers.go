package broker

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/rpc"
)

const (
	pollInterval = 250 * time.Millisecond
	// A server that has not answered a poll is avoided after silentAfter. After pollTimeout, calls to it are cut off.
	silentAfter = time.Second
	pollTimeout = 5 * time.Second
	// mostLag is by how much a replica may be staler than the freshest, and still be as good.
	mostLag = time.Second
	// shunTime is how long a server is avoided after another has had to answer for it.
	shunTime = time.Second
)

// peer is a server, and what this broker knows of its health.
type peer struct {
	catalog.Server
	rpc.Control
	remote *rpc.Client // nil if the server is in this process
	seed   uint64

	shards  atomic.Pointer[report]
	polling atomic.Bool
	// In epoch nanoseconds: when it last answered a poll, or 0 after one has failed; and until when it is shunned.
	heardAt, shunnedUntil atomic.Int64
}

type report map[rpc.ShardID]rpc.ShardStatus

func (b *Broker) newPeer(server catalog.Server) *peer {
	p := &peer{Server: server, Control: b.Local, seed: xxhash.Sum64String(server.ID)}
	if b.Local == nil {
		p.remote = b.Dial(server)
		p.Control = p.remote
	}
	p.shards.Store(&report{})
	p.heardAt.Store(time.Now().UnixNano())
	return p
}

// watchPeers keeps asking each server how its shards are, until ctx ends.
func (b *Broker) watchPeers(ctx context.Context) {
	var polls sync.WaitGroup
	defer polls.Wait()
	for live := true; live; live = catalog.Pause(ctx, pollInterval) {
		for _, p := range b.currentRoutes().peers {
			if p.polling.CompareAndSwap(false, true) {
				polls.Go(func() { p.poll(ctx) })
			}
		}
	}
}

func (p *peer) poll(ctx context.Context) {
	defer p.polling.Store(false)
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	shards, err := p.report(ctx, false)
	if errcode.Of(err) == errcode.Timeout {
		// It may be this process that was held up. A server that works answers at once.
		again, cancel := context.WithTimeout(context.WithoutCancel(ctx), silentAfter)
		defer cancel()
		shards, err = p.report(again, false)
	}
	if p.remote != nil {
		p.remote.SetSevered(errcode.Of(err) == errcode.Timeout || errors.Is(err, rpc.ErrNoRoute))
	}
	if err != nil {
		p.heardAt.Store(0)
		return
	}
	p.shards.Store(&shards)
	p.heardAt.Store(time.Now().UnixNano())
}

func (p *peer) report(ctx context.Context, partitions bool) (report, error) {
	statuses, err := p.Status(ctx, partitions)
	shards := make(report, len(statuses))
	for _, status := range statuses {
		shards[status.ShardID] = status
	}
	return shards, err
}

func (p *peer) isSilent(now time.Time) bool {
	return now.UnixNano()-p.heardAt.Load() > int64(silentAfter)
}

func (p *peer) shun() { p.shunnedUntil.Store(time.Now().Add(shunTime).UnixNano()) }

// standing says how fit a replica is to answer. Less is better.
type standing int

const (
	sound standing = iota
	shunned
	lagging
	unready
	silent
)

// standings rates each of a shard's replicas.
func (t *target) standings(dst []standing, now time.Time) []standing {
	const usual = 4
	staleness, freshest := make([]time.Duration, 0, usual), time.Duration(math.MaxInt64)
	for _, p := range t.replicas {
		status, rated := (*p.shards.Load())[t.ShardID], sound
		switch {
		case p.isSilent(now):
			rated = silent
		case !status.Ready:
			rated = unready
		default:
			if freshest = min(freshest, status.Staleness); now.UnixNano() < p.shunnedUntil.Load() {
				rated = shunned
			}
		}
		dst, staleness = append(dst, rated), append(staleness, status.Staleness)
	}
	for i := range dst {
		if dst[i] < lagging && staleness[i]-freshest > mostLag {
			dst[i] = lagging
		}
	}
	return dst
}

// choose returns the best replica that is not to be avoided, or nil. Among equals, the order comes from
// the key alone: so a tenant stays with one server, and that server gets all the shards that it has.
func (t *target) choose(key uint64, avoid []*peer, now time.Time) (best *peer) {
	var buffer [4]standing
	bestStanding, bestDraw := silent+1, uint64(0)
	for i, rated := range t.standings(buffer[:0], now) {
		p := t.replicas[i]
		high, low := bits.Mul64(key^p.seed, p.seed|1)
		if draw := (high ^ low) * goldenRatio; !slices.Contains(avoid, p) && (rated < bestStanding || rated == bestStanding && draw > bestDraw) {
			best, bestStanding, bestDraw = p, rated, draw
		}
	}
	return best
}

const goldenRatio = 0x9e3779b97f4a7c15
