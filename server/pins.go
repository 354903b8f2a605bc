package server

import (
	"sync"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/rpc"
)

// longestPin bounds how long a statement that has failed can hold on to a view.
const longestPin = 10 * time.Minute

// pins keeps the view that a statement has read until the statement's next scan of that shard.
type pins struct {
	mu   sync.Mutex
	kept map[pinKey]pin
}

type pinKey struct {
	statement uint64
	shard     *shard
	stream    catalog.Stream
}

type pin struct {
	view   *view
	expiry *time.Timer
}

// keep takes over the caller's hold on a view's segments.
func (p *pins) keep(key pinKey, v *view, deadline time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if old, ok := p.kept[key]; ok { // the request was repeated
		old.view.snapshots[key.stream].Sealed.Release()
		old.expiry.Stop()
	}
	p.kept[key] = pin{v, time.AfterFunc(min(time.Until(deadline), longestPin), func() {
		if v, err := p.take(key); err == nil {
			v.snapshots[key.stream].Sealed.Release()
		}
	})}
}

// take hands the hold back.
func (p *pins) take(key pinKey) (*view, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	kept, ok := p.kept[key]
	if !ok {
		return nil, rpc.Outdated.Errorf("a shard moved or restarted between two scans of one statement")
	}
	kept.expiry.Stop()
	delete(p.kept, key)
	return kept.view, nil
}
