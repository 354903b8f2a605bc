package broker

import (
	"sync/atomic"
	"time"
)

const (
	// A server is slow once it has taken slowFactor times as long as last time, and at least soonestHedge.
	soonestHedge = 30 * time.Millisecond
	slowFactor   = 3
	// One query in queriesPerHedge may be hedged, after a first burst, so that hedges do not feed an overload.
	queriesPerHedge = 20
	hedgeBurst      = 50
)

// hedging decides when a second replica is asked while the first is still at work.
type hedging struct {
	// debt rises with each hedge, and each query pays some off.
	debt atomic.Int64
	// usual has the last duration of each kind of query. Kinds that share a slot only hedge early or late.
	usual [1 << 16]atomic.Int64
}

func (h *hedging) usualFor(kind uint64) *atomic.Int64 { return &h.usual[kind%uint64(len(h.usual))] }

// admit counts a query, and returns how long its servers may take.
func (h *hedging) admit(usual *atomic.Int64) time.Duration {
	if h.debt.Load() > 0 {
		h.debt.Add(-1)
	}
	return max(soonestHedge, slowFactor*time.Duration(usual.Load()))
}

// spend reports whether there may be another hedge, and counts it.
func (h *hedging) spend() bool {
	if h.debt.Load() >= hedgeBurst*queriesPerHedge {
		return false
	}
	h.debt.Add(queriesPerHedge)
	return true
}
