package realtime

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/vector"
)

const fetchBytes = 16 << 20

var (
	errPaused    = errors.New("the table is paused")
	errTombstone = errors.New("the record is a tombstone, and the table has no key by which to delete")
)

// fetcher reads a fixed set of partitions of one incarnation of the topic, until anything about
// them changes. The supervisor then works out where to resume and starts another.
type fetcher struct {
	*Consumer
	topicID    string
	partitions int

	cancel context.CancelFunc
	done   chan struct{}
	err    error

	pieces []*piece // reused from poll to poll
}

// piece is up to a batch of one partition's records, and what they decode to.
type piece struct {
	records       []*kgo.Record
	decoder       *format.JSONDecoder
	rows, rejects vector.Batch
}

func (c *Consumer) newFetcher(ctx context.Context, from catalog.Offsets) (*fetcher, error) {
	offsets := map[int32]kgo.Offset{}
	for partition, position := range from.Partitions {
		offsets[partition] = kgo.NoResetOffset().At(position.Offset).WithEpoch(position.LeaderEpoch)
	}
	t := c.config.Table
	client, err := newClient(t,
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.KafkaTopic: offsets}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // or a log that ends in a commit marker is never seen to end
		kgo.WithPools(&sharedBuffers),
		kgo.FetchMaxBytes(fetchBytes),
		kgo.FetchMaxWait(time.Second),
	)
	if err != nil {
		return nil, err
	}
	f := &fetcher{Consumer: c, topicID: from.TopicID, partitions: len(offsets), done: make(chan struct{})}
	ctx, f.cancel = context.WithCancel(ctx)
	go func() {
		defer close(f.done)
		defer client.Close()
		for f.err == nil {
			fetches := client.PollRecords(ctx, min(f.room(ctx), 8*vector.BatchRows))
			if ctx.Err() != nil {
				return
			}
			f.err = f.handle(fetches)
			fetches.EachRecord((*kgo.Record).Recycle)
		}
	}()
	return f, nil
}

func (f *fetcher) failed() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func (f *fetcher) stop() error {
	f.cancel()
	<-f.done
	return f.err
}

// handle stores one poll's records. Errors arrive per partition, beside good records.
func (f *fetcher) handle(fetches kgo.Fetches) error {
	used := 0
	for _, fetch := range fetches {
		for _, t := range fetch.Topics {
			if t.TopicID != [16]byte{} && hex.EncodeToString(t.TopicID[:]) != f.topicID {
				return kerr.UnknownTopicID
			}
			for _, p := range t.Partitions {
				if err := f.check(p); err != nil {
					// Nothing of this poll has been stored, so the next fetcher reads it again.
					return fmt.Errorf("partition %d: %w", p.Partition, err)
				}
				used = f.cut(p.Records, used)
			}
		}
	}
	f.decode(f.pieces[:used])
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.paused {
		return errPaused
	}
	for _, p := range f.pieces[:used] {
		f.store(catalog.Rows, p.rows)
		f.store(catalog.Rejects, p.rejects)
		last := p.records[len(p.records)-1]
		f.moveTo(last.Partition, catalog.Position{Offset: last.Offset + 1, LeaderEpoch: last.LeaderEpoch})
		p.records = nil
		f.freezeIfDue()
	}
	f.publish()
	return nil
}

// check makes sure that a partition's records continue from its position.
func (f *fetcher) check(p kgo.FetchPartition) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := f.offsets.Partitions[p.Partition].Offset
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](p.Err); ok && loss.ResetTo < next {
		f.skipTo(p.Partition, catalog.Position{Offset: loss.ResetTo, LeaderEpoch: noEpoch}, loss.ResetTo, next-1, gapTruncated)
	}
	if p.Err != nil || len(p.Records) == 0 {
		return p.Err
	}
	// Offsets may have holes, from compaction and aborted transactions, but not below the log's start.
	if first := p.Records[0].Offset; first < next || first > next && p.LogStartOffset > next {
		return kerr.OffsetOutOfRange
	}
	return nil
}

// cut deals records out to the pieces from used on, and returns how many are now in use.
func (f *fetcher) cut(records []*kgo.Record, used int) int {
	for ; len(records) > 0; used++ {
		if t := f.config.Table; used == len(f.pieces) {
			f.pieces = append(f.pieces, &piece{
				decoder: format.NewJSONDecoder(t), rows: vector.NewBatch(t.Columns), rejects: vector.NewBatch(RejectsTable.Columns)})
		}
		n := min(len(records), vector.BatchRows)
		f.pieces[used].records, records = records[:n], records[n:]
	}
	return used
}

func (f *fetcher) decode(pieces []*piece) {
	records := 0
	for _, p := range pieces {
		records += len(p.records)
	}
	workers := min(runtime.GOMAXPROCS(0), records/vector.BatchRows+1)
	work := func(worker int) {
		for i := worker; i < len(pieces); i += workers {
			pieces[i].decode(f.config.Table.Name)
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
}

func (p *piece) decode(table string) {
	p.rows.Clear()
	p.rejects.Clear()
	for _, record := range p.records {
		if record.Attrs.IsControl() {
			continue
		}
		err := errTombstone
		if record.Value != nil {
			err = p.decoder.Decode(record.Value, p.rows)
		}
		if err != nil {
			p.rejects.AppendRow(vector.Value{Int: time.Now().UnixMilli()}, vector.Value{Str: table},
				vector.Value{Int: int64(record.Partition)}, vector.Value{Int: record.Offset}, vector.Value{Str: err.Error()},
				vector.Value{Str: vector.UnsafeString(record.Value), Null: record.Value == nil})
		}
	}
}
