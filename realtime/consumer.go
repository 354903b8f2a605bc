// Package realtime turns a shard's Kafka partitions into a chain of sealed segments.
//
// Rows go into the current generation of mutable segments. A full generation is frozen and sealed
// in the background while the next one fills.
//
// Invariants:
//   - In each partition a generation covers [from, to), and the next starts at to.
//   - Every committed record in that range is in it exactly once, as a row or as a reject, and
//     every offset that Kafka lost is in it as a gap.
//   - Generations commit in order, each with its checkpoint, so a restart resumes exactly there.
package realtime

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/commit"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/segment"
	"github.com/gamaydb/gamay/vector"
)

// Config says what a Consumer reads and where its work goes.
type Config struct {
	Table      *schema.Table
	Family     *segment.Family
	Shard      int
	Checkpoint catalog.Checkpoint
	Storage    commit.Storage
	Folder     string // for building files
	Budget     *Budget
	// Publish is called, never concurrently, whenever there is news. It must not call the Consumer.
	Publish func(Progress)
}

// Progress is the state of the current generation.
type Progress struct {
	// Sequence is that of the checkpoint with which the generation will commit.
	Sequence int64
	Views    [catalog.Streams]segment.View
	// FreshAsOf is the last time at which Kafka is known to have held nothing more.
	FreshAsOf time.Time
	// CaughtUp says that this consumer has reached the end of the log at least once.
	CaughtUp bool
}

// Consumer consumes one shard.
type Consumer struct {
	// ID is the Writer of the checkpoints that this consumer commits.
	ID string

	config   Config
	stop     context.CancelFunc
	stopped  sync.WaitGroup
	probeNow chan struct{}
	sealNow  chan struct{}

	mu        sync.Mutex
	offsets   catalog.Offsets // of the next records to read
	current   *generation
	frozen    []*generation
	targets   []target // in order of time
	ends      map[int32]int64
	freshAsOf time.Time
	caughtUp  bool
	revision  int64 // of the last commit
	// Why reading or sealing is stuck, if it is.
	kafkaErr, sealErr error
}

// generation is the rows between two checkpoints.
type generation struct {
	segments [catalog.Streams]*segment.Mutable
	from     catalog.Offsets
	next     catalog.Checkpoint // complete once frozen
	bytes    int                // charged to the budget
	// movedAt is when the offsets first moved past from; zero until then.
	movedAt time.Time

	done     chan struct{} // closed once committed, or once it never will be
	revision int64
	err      error
}

var errStopped = errors.New("the shard stopped before its rows were sealed")

// Start consumes from the checkpoint on, until Stop.
func Start(config Config) *Consumer {
	ctx, stop := context.WithCancel(context.Background())
	c := &Consumer{ID: catalog.NewID(), config: config, stop: stop, probeNow: make(chan struct{}, 1), sealNow: make(chan struct{}, 1)}
	c.offsets = catalog.Offsets{TopicID: config.Checkpoint.TopicID, Partitions: map[int32]catalog.Position{}}
	for partition, position := range config.Checkpoint.Partitions {
		if c.owns(partition) {
			c.offsets.Partitions[partition] = position
		}
	}
	c.freshAsOf = time.UnixMilli(config.Checkpoint.FreshAsOf)
	c.begin(config.Checkpoint.Sequence + 1)
	config.Budget.consumers.Add(1)
	c.stopped.Go(func() { c.supervise(ctx) })
	c.stopped.Go(func() { c.sealAll(ctx) })
	c.stopped.Go(func() { c.digestAll(ctx) })
	return c
}

// Stop ends the consumer and waits for it. What was not committed will be read again.
func (c *Consumer) Stop() {
	c.stop()
	c.stopped.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	budget := c.config.Budget
	budget.filling.Add(-int64(c.current.bytes))
	budget.consumers.Add(-1)
	for len(c.frozen) > 0 {
		c.retire(0, errStopped)
	}
	c.current = nil
}

func (c *Consumer) owns(partition int32) bool {
	return int(partition)%c.config.Table.Shards == c.config.Shard
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Probe makes the consumer ask Kafka for the end of the log now, so that FreshAsOf soon passes now.
func (c *Consumer) Probe() { signal(c.probeNow) }

// Seal seals all that has been consumed, and returns the catalog's revision after its commit.
func (c *Consumer) Seal(ctx context.Context) (revision int64, err error) {
	c.mu.Lock()
	if c.current == nil {
		c.mu.Unlock()
		return 0, errStopped
	}
	if !c.current.movedAt.IsZero() {
		c.freeze()
	}
	if len(c.frozen) == 0 {
		defer c.mu.Unlock()
		return c.revision, nil
	}
	last := c.frozen[len(c.frozen)-1]
	c.mu.Unlock()
	select {
	case <-last.done:
		return last.revision, last.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// The methods from here on need c.mu.

func (c *Consumer) place() catalog.Offsets {
	return catalog.Offsets{TopicID: c.offsets.TopicID, Partitions: maps.Clone(c.offsets.Partitions)}
}

func (c *Consumer) begin(sequence int64) {
	c.current = &generation{from: c.place(), next: catalog.Checkpoint{Writer: c.ID, Sequence: sequence}, done: make(chan struct{})}
	for stream := range c.current.segments {
		c.current.segments[stream] = segment.NewMutable(StreamTable(c.config.Table, catalog.Stream(stream)))
	}
}

// moveTo records that everything before position in the partition is in the current generation.
func (c *Consumer) moveTo(partition int32, position catalog.Position) {
	if c.offsets.Partitions[partition] = position; c.current.movedAt.IsZero() {
		c.current.movedAt = time.Now()
	}
}

func (c *Consumer) store(stream catalog.Stream, batch vector.Batch) {
	g := c.current
	g.segments[stream].Append(batch)
	bytes := 0
	for _, s := range g.segments {
		bytes += s.Bytes()
	}
	c.config.Budget.filling.Add(int64(bytes - g.bytes))
	g.bytes = bytes
}

// publish makes what has been stored visible to queries.
func (c *Consumer) publish() {
	c.checkTargets()
	p := Progress{Sequence: c.current.next.Sequence, FreshAsOf: c.freshAsOf, CaughtUp: c.caughtUp}
	for stream, s := range c.current.segments {
		p.Views[stream] = s.View()
	}
	c.config.Publish(p)
}
