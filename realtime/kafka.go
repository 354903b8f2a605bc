package realtime

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
)

const (
	requestTimeout = 5 * time.Second
	noEpoch        = -1

	// What ListOffsets takes in place of a time.
	latestOffset   = -1
	earliestOffset = -2
	// A Kafka without tiered storage takes this for a time, and so gives its first record.
	earliestLocalOffset = -4
)

func newClient(t *schema.Table, options ...kgo.Opt) (*kgo.Client, error) {
	login := &t.KafkaLogin
	secure, err := login.TLSConfig()
	if err != nil {
		return nil, err
	} else if secure != nil {
		options = append(options, kgo.DialTLSConfig(secure))
	}
	switch scrambled := (scram.Auth{User: login.Username, Pass: string(login.Password)}); login.SASL {
	case schema.Plain:
		options = append(options, kgo.SASL(plain.Auth{User: login.Username, Pass: string(login.Password)}.AsMechanism()))
	case schema.ScramSHA256:
		options = append(options, kgo.SASL(scrambled.AsSha256Mechanism()))
	case schema.ScramSHA512:
		options = append(options, kgo.SASL(scrambled.AsSha512Mechanism()))
	}
	return kgo.NewClient(append(options,
		kgo.SeedBrokers(t.KafkaBrokers...),
		kgo.ClientID("gamay"),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(250*time.Millisecond),
	)...)
}

// topic asks Kafka about one topic. It sends its own requests, because cached metadata could
// miss a new partition and make an answer look fresher than it is.
type topic struct {
	client *kgo.Client
	name   string
}

// describe returns the topic's id and each partition's leader. A topic that does not exist has neither.
func (t topic) describe(ctx context.Context) (id string, leaders map[int32]int32, err error) {
	request, wanted := kmsg.NewPtrMetadataRequest(), kmsg.NewMetadataRequestTopic()
	wanted.Topic = &t.name
	request.Topics = append(request.Topics, wanted)
	reply, err := request.RequestWith(ctx, t.client)
	if err != nil || len(reply.Topics) == 0 {
		return "", nil, err
	}
	found := reply.Topics[0]
	if err := kerr.ErrorForCode(found.ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	leaders = make(map[int32]int32, len(found.Partitions))
	for _, p := range found.Partitions {
		leaders[p.Partition] = p.Leader
	}
	return hex.EncodeToString(found.TopicID[:]), leaders, nil
}

// offsets returns each partition's first offset at or after a time, or -1 if there is none.
// If committed is set, the latest offset stops at the first open transaction.
func (t topic) offsets(ctx context.Context, partitions []int32, at int64, committed bool) (map[int32]int64, error) {
	offsets := make(map[int32]int64, len(partitions))
	if len(partitions) == 0 {
		return offsets, nil
	}
	request, wanted := kmsg.NewPtrListOffsetsRequest(), kmsg.NewListOffsetsRequestTopic()
	if wanted.Topic = t.name; committed {
		request.IsolationLevel = 1
	}
	for _, partition := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = partition, at
		wanted.Partitions = append(wanted.Partitions, p)
	}
	request.Topics = append(request.Topics, wanted)
	reply, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return nil, err
	}
	for _, found := range reply.Topics {
		for _, p := range found.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("partition %d: %w", p.Partition, err)
			}
			offsets[p.Partition] = p.Offset
		}
	}
	if len(offsets) != len(partitions) {
		return nil, fmt.Errorf("offsets came back for %d of %d partitions", len(offsets), len(partitions))
	}
	return offsets, nil
}

// StartOffsets resolves a new table's kafka_start. It is done once, before the table exists, so
// that 'latest' misses nothing that is produced after CREATE TABLE has returned.
func StartOffsets(ctx context.Context, t *schema.Table) (catalog.Offsets, error) {
	if strings.EqualFold(t.KafkaStart, "earliest") {
		return catalog.Offsets{}, nil
	}
	at, isTime := calendar.Parse(t.KafkaStart, time.UTC)
	if !isTime && !strings.EqualFold(t.KafkaStart, "latest") {
		return catalog.Offsets{}, errcode.InvalidTable.Errorf(
			"kafka_start is 'earliest', 'latest' or a time such as '2027-01-31T08:30:00Z', not %s", errcode.Quote(t.KafkaStart))
	}
	var start catalog.Offsets
	err := askOnce(ctx, t, "kafka_start", func(ctx context.Context, topic topic) (err error) {
		start, err = topic.start(ctx, max(at, 0), isTime)
		return err
	})
	return start, err
}

// CheckTopic returns an error unless t's brokers have the topic with the given id. Offsets mean nothing in another.
func CheckTopic(ctx context.Context, t *schema.Table, wantID string) error {
	var id string
	err := askOnce(ctx, t, "a change of kafka_brokers", func(ctx context.Context, topic topic) (err error) {
		id, _, err = topic.describe(ctx)
		return err
	})
	if err == nil && id != wantID {
		return errcode.InvalidTable.Errorf("kafka_brokers: %s does not have the topic %s that table %q has been reading; a copy of it needs a new table",
			strings.Join(t.KafkaBrokers, ", "), t.KafkaTopic, t.Name)
	}
	return err
}

func askOnce(ctx context.Context, t *schema.Table, forWhat string, ask func(context.Context, topic) error) error {
	client, err := newClient(t)
	if err != nil {
		return errcode.InvalidTable.Errorf("kafka_brokers: %w", err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := ask(ctx, topic{client, t.KafkaTopic}); err != nil {
		return errcode.Unavailable.Errorf("%s needs an answer from Kafka at %s: %w", forWhat, strings.Join(t.KafkaBrokers, ", "), err)
	}
	return nil
}

func (t topic) start(ctx context.Context, at int64, isTime bool) (catalog.Offsets, error) {
	id, leaders, err := t.describe(ctx)
	if err != nil {
		return catalog.Offsets{}, err
	}
	partitions := slices.Sorted(maps.Keys(leaders))
	ends, err := t.offsets(ctx, partitions, latestOffset, true)
	found := ends
	if err == nil && isTime {
		found, err = t.offsets(ctx, partitions, at, true)
	}
	start := catalog.Offsets{TopicID: id, Partitions: map[int32]catalog.Position{}}
	for partition, offset := range found {
		if offset < 0 {
			offset = ends[partition]
		}
		start.Partitions[partition] = catalog.Position{Offset: offset, LeaderEpoch: noEpoch}
	}
	return start, err
}
