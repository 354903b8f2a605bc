// Package realtime turns a shard's Kafka partitions into a chain of sealed segments.
//
// Rows go into the current generation of mutable segments. A full generation is frozen while the
// next one fills. In the background it is written to local files, which frees its memory, and then
// uploaded and committed.
//
// Invariants:
//   - In each partition a generation covers [from, to), and the next starts at to.
//   - Every committed record in that range is in it exactly once, as a row or as a reject, and
//     every offset that Kafka lost is in it as a gap.
//   - Generations commit in order, each with its checkpoint, so a restart resumes exactly there.
//   - Of a shard's consumers, the first to commit a generation wins. The others never commit again.
package realtime

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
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
	Folders    commit.Folders
	Budget     *Budget
	Paused     bool
	Owner      Owner
}

// Owner is the shard that a Consumer feeds. Its methods must not call the Consumer.
type Owner interface {
	// Publish is called, never concurrently, whenever there is news.
	Publish(Progress)
	// Written gives the files that hold a frozen generation's rows. They stay until it is committed.
	Written(sequence int64, files []commit.File) error
	// Role says whether this replica is the one that should seal, and whether it is the only one.
	Role() (leads, alone bool)
}

// Progress is the state of the current generation.
type Progress struct {
	// Sequence is that of the checkpoint with which the generation will commit.
	Sequence int64
	Views    [catalog.Streams]segment.View
	Offsets  catalog.Offsets
	// ReachedEnd is the last time at which this consumer saw that Kafka held nothing more, or zero.
	ReachedEnd time.Time
}

// Consumer consumes one shard.
type Consumer struct {
	// ID is the Writer of the checkpoints that this consumer commits.
	ID string

	config              Config
	stop                context.CancelFunc
	stopped             sync.WaitGroup
	probeNow            chan struct{}
	writeNow, commitNow chan struct{}

	mu      sync.Mutex
	offsets catalog.Offsets // of the next records to read
	current *generation
	// The generations that await being written, and being committed, oldest first.
	frozen, written []*generation
	targets         []target // in order of time
	ends            map[int32]int64
	silences        map[int32]silence
	reachedEnd      time.Time
	revision        int64 // of the last commit
	hurried         int64 // the sequence up to which Seal waits
	paused, broken  bool
	// Why reading, writing or committing is stuck, if it is.
	kafkaErr, writeErr, commitErr error
}

// generation is the rows between two checkpoints.
type generation struct {
	segments [catalog.Streams]*segment.Mutable // until written
	files    []commit.File
	from     catalog.Offsets
	next     catalog.Checkpoint // complete once frozen
	bytes    int                // charged to the budget: of memory, and once written of disk
	// movedAt is when the offsets first moved past from; zero until then.
	movedAt, frozenAt time.Time

	done     chan struct{} // closed once committed, or once it never will be
	revision int64
	err      error
}

// Patience is how long SEAL waits for something that makes no progress.
const Patience = 10 * time.Second

// ErrStopped is the error of a Seal whose rows are left to the next consumer.
var ErrStopped = errors.New("the shard stopped before its rows were sealed")

// Start consumes from the checkpoint on, until Stop.
func Start(config Config) *Consumer {
	ctx, stop := context.WithCancel(context.Background())
	c := &Consumer{ID: catalog.NewID(), config: config, stop: stop, paused: config.Paused,
		probeNow: make(chan struct{}, 1), writeNow: make(chan struct{}, 1), commitNow: make(chan struct{}, 1),
		offsets: config.Checkpoint.Of(config.Table, config.Shard), silences: map[int32]silence{}}
	c.begin(config.Checkpoint.Sequence + 1)
	config.Budget.consumers.Add(1)
	c.stopped.Go(func() { c.supervise(ctx) })
	c.stopped.Go(func() { c.writeAll(ctx) })
	c.stopped.Go(func() { c.commitAll(ctx) })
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
	for _, g := range c.frozen {
		budget.frozen.Add(-int64(g.bytes))
		g.end(0, ErrStopped)
	}
	for len(c.written) > 0 {
		c.retire(0, ErrStopped)
	}
	c.current, c.frozen = nil, nil
}

// SetPaused stops or resumes reading. Once it has returned, a paused consumer stores no more records.
func (c *Consumer) SetPaused(paused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paused != paused {
		c.paused = paused
		c.Probe()
	}
}

// Broken reports whether a file was damaged before its upload, so that only a new consumer can go on.
func (c *Consumer) Broken() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.broken
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Probe makes the consumer ask Kafka for the end of the log now, so that ReachedEnd soon passes now.
func (c *Consumer) Probe() { signal(c.probeNow) }

// Seal seals all that has been consumed, and returns the catalog's revision after its commit. It gives
// up if that is stuck. With atRest, the checkpoint says that no answer has had more.
func (c *Consumer) Seal(ctx context.Context, atRest bool) (revision int64, err error) {
	c.mu.Lock()
	if c.current == nil {
		c.mu.Unlock()
		return 0, ErrStopped
	}
	if atRest && c.paused {
		c.current.next.AtRest = true
		c.freeze()
	}
	c.freezeIfMoved()
	pending := slices.Concat(c.written, c.frozen)
	if len(pending) == 0 {
		defer c.mu.Unlock()
		return c.revision, nil
	}
	last := pending[len(pending)-1]
	c.hurried = last.next.Sequence
	c.mu.Unlock()
	for {
		select {
		case <-last.done:
			return last.revision, last.err
		case <-ctx.Done():
		case <-time.After(Patience):
		}
		c.mu.Lock()
		err := cmp.Or(c.commitErr, c.writeErr, ctx.Err())
		if c.mu.Unlock(); err != nil {
			return 0, err
		}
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
	p := Progress{Sequence: c.current.next.Sequence, Offsets: c.place(), ReachedEnd: c.reachedEnd}
	for stream, s := range c.current.segments {
		p.Views[stream] = s.View()
	}
	c.config.Owner.Publish(p)
}
