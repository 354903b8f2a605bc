package realtime

import "sync/atomic"

// Budget bounds the rows that are not committed, across all tables. Past half of its memory the
// larger generations are frozen early, and past all of it consumption waits for them to be written.
// Past its disk, writing waits for commits.
type Budget struct {
	memory, disk               int64
	filling, frozen, consumers atomic.Int64
	written                    atomic.Int64
}

// NewBudget returns a Budget of so many bytes.
func NewBudget(memory, disk int64) *Budget { return &Budget{memory: memory, disk: disk} }

// wantsFrozen reports whether a generation of this size is above its share while memory is short.
func (b *Budget) wantsFrozen(bytes int) bool {
	return b.filling.Load() > b.memory/2 && int64(bytes) >= b.memory/2/max(b.consumers.Load(), 1)
}

func (b *Budget) memoryIsFull() bool {
	return b.frozen.Load() > 0 && b.filling.Load()+b.frozen.Load() > b.memory
}

func (b *Budget) diskIsFull() bool { return b.written.Load() > b.disk }
