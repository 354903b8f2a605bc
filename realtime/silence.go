package realtime

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A log may end in offsets that yield no record: compacted ones, or those of an aborted transaction
// whose marker lies behind an open one. The client skips them and says nothing, so the supervisor
// looks for itself. What it finds counts toward freshness only, and never moves the offsets.

// silence is a range of offsets, [from, to), in which a fetcher will find nothing.
type silence struct {
	from, to int64
	// ended says that there is a record at to.
	ended bool
}

type standstill struct {
	offset int64
	since  time.Time
}

// passed returns the offset below which a partition has nothing left to read. It needs c.mu.
func (c *Consumer) passed(partition int32) int64 { return c.silenceAt(partition).to }

func (c *Consumer) silenceAt(partition int32) silence {
	offset := c.offsets.Partitions[partition].Offset
	if s := c.silences[partition]; s.from == offset {
		return s
	}
	return silence{from: offset, to: offset}
}

// findSilences looks ahead in each partition that has stood still for a while, short of its end.
func (s *supervisor) findSilences(ctx context.Context, topicID string, leaders map[int32]int32, ends map[int32]int64) error {
	for partition, end := range ends {
		s.mu.Lock()
		known := s.silenceAt(partition)
		s.mu.Unlock()
		if stuck, ok := s.stuck[partition]; known.ended || known.to >= end {
			delete(s.stuck, partition)
		} else if !ok || stuck.offset != known.from {
			s.stuck[partition] = standstill{known.from, time.Now()}
		} else if time.Since(stuck.since) > probeInterval {
			if err := s.topic.extend(ctx, topicID, partition, leaders[partition], &known); err != nil {
				return err
			}
			s.mu.Lock()
			s.silences[partition] = known
			s.mu.Unlock()
		}
	}
	return nil
}

// extend fetches once at the end of a silence.
func (t topic) extend(ctx context.Context, topicID string, partition, leader int32, s *silence) error {
	request, wanted, p := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopic(), kmsg.NewFetchRequestTopicPartition()
	if _, err := hex.Decode(wanted.TopicID[:], []byte(topicID)); err != nil {
		return err
	}
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = partition, s.to, fetchBytes
	wanted.Topic, wanted.Partitions = t.name, append(wanted.Partitions, p)
	request.Topics, request.MaxBytes, request.IsolationLevel, request.SessionEpoch = append(request.Topics, wanted), fetchBytes, 1, -1
	reply, err := request.RequestWith(ctx, t.client.Broker(int(leader)))
	if err != nil || len(reply.Topics) == 0 || len(reply.Topics[0].Partitions) == 0 { // as when throttled
		return err
	}
	raw := &reply.Topics[0].Partitions[0]
	found, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: s.to,
		IsolationLevel: kgo.ReadCommitted(), Topic: t.name, Partition: partition}, raw, kgo.DefaultDecompressor(), nil)
	switch {
	case found.Err != nil:
		return found.Err
	case len(found.Records) > 0:
		s.to, s.ended = found.Records[0].Offset, true
	case len(raw.RecordBatches) == 0:
		// A read from tiered storage that times out is empty too.
		local, err := t.offsets(ctx, []int32{partition}, earliestLocalOffset, false)
		if err == nil && local[partition] <= s.to {
			s.to = max(s.to, raw.LastStableOffset)
		}
		return err
	default:
		s.to = max(s.to, next)
	}
	return nil
}
