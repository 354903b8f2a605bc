package realtime

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/gamaydb/gamay/catalog"
)

const (
	probeInterval = 250 * time.Millisecond
	mostTargets   = 64
)

// target is the end of the log as of a time. Reaching it makes the shard fresh as of that time.
type target struct {
	at      time.Time
	topicID string
	ends    map[int32]int64
}

// supervisor watches the topic, and keeps a fetcher running on the shard's partitions.
type supervisor struct {
	*Consumer
	topic   topic
	fetcher *fetcher
	// outOfRange says that the last fetcher was refused its offsets.
	outOfRange bool
	// stuck has, for each partition that is short of its end, since when its offset has stood still.
	stuck map[int32]standstill
}

func (c *Consumer) supervise(ctx context.Context) {
	client, err := newClient(c.config.Table)
	if err != nil {
		c.setKafkaError(err)
		return
	}
	defer client.Close()
	s := &supervisor{Consumer: c, topic: topic{client, c.config.Table.KafkaTopic}, stuck: map[int32]standstill{}}
	defer func() { _ = s.stopFetcher() }()
	ticker := time.NewTicker(probeInterval)
	defer ticker.Stop()
	for {
		if err := s.probe(ctx); ctx.Err() == nil {
			c.setKafkaError(err)
		}
		select {
		case <-ticker.C:
		case <-c.probeNow:
		case <-ctx.Done():
			return
		}
	}
}

// setKafkaError also does what must not wait for a record: sealing by age or under pressure.
func (c *Consumer) setKafkaError(err error) {
	t := c.config.Table
	if err != nil {
		err = fmt.Errorf("topic %s at %s: %w", t.KafkaTopic, strings.Join(t.KafkaBrokers, ", "), err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.kafkaErr == nil {
		slog.Warn("cannot consume; will keep trying", "table", t.Name, "shard", c.config.Shard, "error", err)
	}
	c.kafkaErr = err
	c.freezeIfDue()
}

var errNoTopic = errors.New("the topic does not exist")

func (s *supervisor) probe(ctx context.Context) error {
	call, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	at := time.Now()
	id, leaders, err := s.topic.describe(call)
	if err != nil {
		return err
	}
	maps.DeleteFunc(leaders, func(p, _ int32) bool { return s.config.Table.ShardOf(p) != s.config.Shard })
	partitions := slices.Sorted(maps.Keys(leaders))
	ends, err := s.topic.offsets(call, partitions, latestOffset, true)
	if err != nil {
		return err
	}
	s.mu.Lock()
	paused, known := s.paused, s.offsets.TopicID
	s.mu.Unlock()
	var failure error
	if f := s.fetcher; f != nil && (paused || f.failed() || f.topicID != id || f.partitions < len(partitions)) {
		failure = s.stopFetcher()
	}
	if s.fetcher == nil && !paused && id != "" && (len(partitions) > 0 || id != known) {
		if err := s.startFetcher(ctx, call, id, partitions); err != nil {
			return err
		}
	} else if s.fetcher != nil {
		failure = s.findSilences(call, id, leaders, ends)
	}
	if id != "" || known == "" {
		s.aim(target{at, id, ends})
	} else {
		// A deleted topic has no end to reach, and what was read of it is now nowhere else.
		s.mu.Lock()
		s.freezeIfMoved()
		s.mu.Unlock()
	}
	if id == "" {
		return errNoTopic
	}
	return failure
}

func (s *supervisor) stopFetcher() error {
	if s.fetcher == nil {
		return nil
	}
	err := s.fetcher.stop()
	s.fetcher, s.outOfRange = nil, errors.Is(err, kerr.OffsetOutOfRange)
	if errors.Is(err, errPaused) {
		return nil
	}
	return err
}

func (s *supervisor) startFetcher(ctx, call context.Context, id string, partitions []int32) error {
	starts, err := s.topic.offsets(call, partitions, earliestOffset, false)
	if err != nil {
		return err
	}
	ends, err := s.topic.offsets(call, partitions, latestOffset, false)
	if err != nil {
		return err
	}
	if from := s.reconcile(id, starts, ends); len(from.Partitions) > 0 {
		s.fetcher, err = s.newFetcher(ctx, from)
	}
	return err
}

// reconcile moves the offsets to where reading can resume, recording whatever Kafka has lost.
// The client would move offsets that are out of range by itself, and say nothing.
func (s *supervisor) reconcile(id string, starts, ends map[int32]int64) catalog.Offsets {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, positions := s.offsets.TopicID, s.offsets.Partitions
	if known != "" && known != id {
		s.freezeIfMoved() // apart from the gaps, which wait for other replicas
		for _, partition := range slices.Sorted(maps.Keys(positions)) {
			s.skipTo(partition, catalog.Position{}, positions[partition].Offset, noOffset, gapRecreated)
		}
		clear(positions)
		s.targets = nil
	}
	s.offsets.TopicID = id
	clear(s.silences)
	for partition, start := range starts {
		position, ok := positions[partition]
		resume := func(offset int64) catalog.Position { return catalog.Position{Offset: offset, LeaderEpoch: noEpoch} }
		switch end := ends[partition]; {
		case !ok && (known == "" || start == 0):
			s.moveTo(partition, resume(start))
		case position.Offset < start:
			s.skipTo(partition, resume(start), position.Offset, start-1, gapExpired)
		case position.Offset > end && (position.LeaderEpoch == noEpoch || s.outOfRange):
			// With an epoch, the client first gets to ask where exactly the logs diverged.
			s.skipTo(partition, resume(end), end, position.Offset-1, gapTruncated)
		}
	}
	if known != id {
		s.freeze() // so that from now on, records that expire unread show as a gap
	}
	place := s.place()
	maps.DeleteFunc(place.Partitions, func(partition int32, _ catalog.Position) bool {
		_, exists := starts[partition]
		return !exists
	})
	return place
}

func (c *Consumer) aim(t target) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A full list keeps its oldest targets, or a consumer that lags would never reach one.
	c.targets, c.ends = append(c.targets[:min(len(c.targets), mostTargets-1)], t), t.ends
	c.publish()
}

// checkTargets advances reachedEnd to the latest target reached. It needs c.mu.
func (c *Consumer) checkTargets() {
	for i, t := range slices.Backward(c.targets) {
		if c.reached(t) {
			c.reachedEnd, c.targets = t.at, slices.Delete(c.targets, 0, i+1)
			return
		}
	}
}

func (c *Consumer) reached(t target) bool {
	for partition, end := range t.ends {
		if t.topicID != c.offsets.TopicID || c.passed(partition) < end {
			return false
		}
	}
	return true
}
