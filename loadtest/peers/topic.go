package peers

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
)

const partitions = 4

// FilledKafka starts Kafka, with the day's rows in the topic.
func FilledKafka(ctx context.Context, in Input) (*rig.Process, error) {
	kafka, err := in.Rig.Kafka(ctx)
	if err != nil {
		return nil, err
	}
	return kafka, fillTopic(ctx, kafka.Address, in.Data)
}

// fillTopic creates the topic and produces the day's rows as JSON. The key is the tenant, hashed
// as Java's producer does, so that a system can tell which partition has a tenant's rows.
func fillTopic(ctx context.Context, broker string, data workload.Dataset) error {
	kafka, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic(Table), kgo.DisableClientMetrics(),
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.MaxBufferedRecords(1<<16))
	if err != nil {
		return err
	}
	defer kafka.Close()
	if _, err := kadm.NewClient(kafka).CreateTopic(ctx, partitions, 1, nil, Table); err != nil {
		return fmt.Errorf("create the topic: %w", err)
	}
	var failure atomic.Pointer[error]
	acknowledge := func(_ *kgo.Record, err error) {
		if err != nil {
			failure.Store(new(fmt.Errorf("produce to Kafka: %w", err)))
		}
	}
	for _, part := range data.Parts(loadtest.PartRows) {
		for row := part.From; row < part.To && failure.Load() == nil; row++ {
			event := data.Event(row, data.Time(row))
			kafka.Produce(ctx, kgo.KeySliceRecord([]byte(workload.TenantName(event.Tenant)), event.AppendJSON(make([]byte, 0, 224))), acknowledge)
		}
		if err := kafka.Flush(ctx); err != nil {
			return err
		} else if err := failure.Load(); err != nil {
			return *err
		}
		log.Printf("Kafka has %d of %d rows", part.To, data.Rows)
	}
	return nil
}
