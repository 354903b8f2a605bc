package loadtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/sql"
)

const (
	streamPartitions = 4
	produceInterval  = 5 * time.Millisecond
	probeInterval    = 100 * time.Millisecond
	probeTenant      = "freshness-probe"
)

// Stream produces the rows that follow the day.
type Stream struct {
	// Times has the time of each row produced.
	Times []int64

	kafka *kgo.Client
	topic string
	data  workload.Dataset
	epoch time.Time
}

// OpenStream creates the topic if need be. At the moment epoch, the stream's clock shows data.End.
func OpenStream(ctx context.Context, brokers, topic string, data workload.Dataset, epoch time.Time) (*Stream, error) {
	kafka, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(brokers, ",")...), kgo.DefaultProduceTopic(topic),
		kgo.ProducerLinger(0), kgo.DisableClientMetrics(), kgo.RecordDeliveryTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := kadm.NewClient(kafka).CreateTopic(ctx, streamPartitions, -1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		kafka.Close()
		return nil, fmt.Errorf("create topic %s at %s: %w", topic, brokers, err)
	}
	return &Stream{kafka: kafka, topic: topic, data: data, epoch: epoch}, nil
}

// Close deletes the topic.
func (s *Stream) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	_, _ = kadm.NewClient(s.kafka).DeleteTopic(ctx, s.topic) // a leftover only takes space
	s.kafka.Close()
}

// Now returns the time on the stream's clock.
func (s *Stream) Now() int64 { return s.data.End + time.Since(s.epoch).Milliseconds() }

// Produce sends rows at a steady rate until ctx ends, and returns once Kafka has them all.
func (s *Stream) Produce(ctx context.Context, perSecond int) error {
	var failure atomic.Pointer[error]
	sending, start, before := context.WithoutCancel(ctx), time.Now(), len(s.Times)
	for failure.Load() == nil && catalog.Pause(ctx, produceInterval) {
		for due := before + int(time.Since(start).Seconds()*float64(perSecond)); len(s.Times) < due && ctx.Err() == nil; {
			row := s.data.Rows + int64(len(s.Times))
			event := s.data.Event(row, s.Now()-s.data.Lateness(row))
			s.Times = append(s.Times, event.Time)
			s.kafka.Produce(sending, kgo.SliceRecord(event.AppendJSON(make([]byte, 0, 256))), func(_ *kgo.Record, err error) {
				if err != nil {
					failure.Store(&err)
				}
			})
		}
	}
	if err := s.kafka.Flush(sending); err != nil || failure.Load() == nil {
		return err
	}
	return fmt.Errorf("produce to Kafka: %w", *failure.Load())
}

// Freshness keeps producing a marked row and asking for it, until ctx ends. The marked rows have
// a tenant of their own and a time before the day, so that no other query meets them.
func (s *Stream) Freshness(ctx context.Context, admin client.Client, table string) (*Latencies, error) {
	token, err := admin.Mint(ctx, client.Grant{Tenant: probeTenant, TTL: "2d"})
	if err != nil {
		return nil, err
	}
	latencies, sending := NewLatencies([]string{"freshness"}), context.WithoutCancel(ctx)
	for mark := 1; catalog.Pause(ctx, probeInterval); mark++ {
		record := fmt.Sprintf(`{"ts": "2000-01-01", "customer_id": %q, "bytes": %d}`, probeTenant, mark)
		if err := s.kafka.ProduceSync(sending, kgo.StringRecord(record)).FirstErr(); err != nil {
			return nil, fmt.Errorf("produce to Kafka: %w", err)
		}
		acknowledged := time.Now()
		query := client.Query{SQL: "SELECT 1 FROM " + sql.QuoteName(table) + " WHERE bytes = :mark", Params: map[string]any{"mark": mark}}
		for ; ; time.Sleep(time.Millisecond) {
			result, err := admin.As(token).Query(sending, query)
			if err != nil {
				return nil, err
			} else if len(result.Rows) > 0 {
				break
			} else if time.Since(acknowledged) > requestTimeout {
				return nil, fmt.Errorf("a row that Kafka acknowledged is still not visible after %v", requestTimeout)
			}
		}
		latencies.Record(0, time.Since(acknowledged))
	}
	return latencies, nil
}
