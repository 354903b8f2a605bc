package testbed

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka is a client of a Kafka, real or not.
type Kafka struct {
	*kadm.Client
	Address string
	// Fake can be scripted. It is nil for a real Kafka.
	Fake *kfake.Cluster

	t       testing.TB
	options []kgo.Opt
}

// FakeKafka starts a Kafka in this process.
func FakeKafka(t testing.TB, options ...kfake.Opt) *Kafka {
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	Must(t, err)
	t.Cleanup(cluster.Close)
	k := DialKafka(t, cluster.ListenAddrs()[0])
	k.Fake = cluster
	return k
}

// DialKafka returns a client of the Kafka at address. All its producers get the options too.
func DialKafka(t testing.TB, address string, options ...kgo.Opt) *Kafka {
	k := &Kafka{Address: address, t: t, options: options}
	k.Client = kadm.NewClient(k.Producer())
	return k
}

// Producer returns a client that sends each record to the partition that it names.
func (k *Kafka) Producer(options ...kgo.Opt) *kgo.Client {
	producer, err := kgo.NewClient(append(slices.Concat(k.options, options), kgo.SeedBrokers(k.Address), kgo.ProducerLinger(0), kgo.MetadataMinAge(50*time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableClientMetrics())...)
	Must(k.t, err)
	k.t.Cleanup(producer.Close)
	return producer
}

// NewTopic creates a topic, and returns the options of a table that reads it.
func (k *Kafka) NewTopic(topic string, partitions int32) string {
	_, err := k.CreateTopic(k.t.Context(), partitions, 1, nil, topic)
	Must(k.t, err)
	return fmt.Sprintf("kafka_brokers = '%s', kafka_topic = '%s'", k.Address, topic)
}

// Records returns records that are dealt out to the given partitions in turn.
func Records(topic string, partitions []int32, values ...string) []*kgo.Record {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: partitions[i%len(partitions)], Value: []byte(value)}
	}
	return records
}

// Produce sends Records through a new client, which has no stale view of the topic.
func (k *Kafka) Produce(topic string, partitions []int32, values ...string) {
	producer := k.Producer()
	defer producer.Close()
	Must(k.t, producer.ProduceSync(k.t.Context(), Records(topic, partitions, values...)...).FirstErr())
}
