package realtime_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/sql"
)

func TestAbortedRecordsBehindAnOpenTransactionAreNoLag(t *testing.T) {
	bed, kafka := start(t, 1, "")
	begin := func(name string, records []string) *kgo.Client {
		producer := kafka.Producer(kgo.TransactionalID(t.Name()+name), kgo.TransactionTimeout(5*time.Minute))
		testbed.Must(t, producer.BeginTransaction())
		testbed.Must(t, producer.ProduceSync(t.Context(), testbed.Records(t.Name(), first, records...)...).FirstErr())
		return producer
	}
	kafka.Produce(t.Name(), first, ids(0, 1)...)
	aborted, open := begin("aborted", ids(100, 110)), begin("open", ids(1, 2))
	testbed.Must(t, aborted.EndTransaction(t.Context(), kgo.TryAbort))
	bed.Await("SELECT offset, lag FROM system.partitions", "11 0")
	bed.Stop()
	bed.Start()
	wantEachOnce(bed, 1)
	testbed.Must(t, open.EndTransaction(t.Context(), kgo.TryCommit))
	bed.Await("SELECT id FROM t ORDER BY id", "0 | 1")
}

func TestACompactedTopicHasNoGaps(t *testing.T) {
	t.Parallel()
	kafka, bed := newKafka(t), testbed.Single(t)
	_, err := kafka.CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("1"),
		"min.cleanable.dirty.ratio": new("0")}, t.Name())
	testbed.Must(t, err)
	producer := kafka.Producer()
	put := func(key string, value []byte) {
		time.Sleep(5 * time.Millisecond) // so that each has a log segment of its own
		testbed.Must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: t.Name(), Key: []byte(key), Value: value}).FirstErr())
	}
	for i, id := range []int{0, 100, 101, 1, 2} {
		put("abbbc"[i:i+1], []byte(ids(id, id+1)[0]))
	}
	put("d", nil)
	testbed.Eventually(t, func() error {
		if kafka.Fake != nil {
			kafka.Fake.Compact()
		}
		reader := kafka.Producer(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.Name(): {0: kgo.NewOffset().At(1)}}))
		defer reader.Close()
		if records := reader.PollRecords(t.Context(), 1).Records(); len(records) == 0 || records[0].Offset != 3 {
			return errors.New("the topic has not been compacted")
		}
		return nil
	})
	bed.Exec(createTable, fmt.Sprintf("kafka_brokers = '%s', kafka_topic = '%s'", kafka.Address, t.Name()), "")
	wantEachOnce(bed, 3)
	bed.Want("SELECT offset, reason LIKE '%tombstone%', payload FROM system.rejects", "5 true NULL")
	bed.Want("SELECT COUNT(*) FROM system.gaps", "0")
}

func TestLeadersChangeUnderTheConsumer(t *testing.T) {
	t.Parallel()
	kafka, bed := testbed.FakeKafka(t, kfake.NumBrokers(3)), testbed.Single(t)
	bed.Exec(createTable, kafka.NewTopic("t", 3), ", seal_rows = 150")
	for round := range 6 {
		kafka.Produce("t", []int32{0, 1, 2}, ids(round*100, round*100+100)...)
		kafka.Fake.ShufflePartitionLeaders()
		wantEachOnce(bed, round*100+100)
	}
	bed.Want("SELECT COUNT(*) FROM system.gaps", "0")
}

func TestTruncatedOffsetsAreAGapAndAreReadAgain(t *testing.T) {
	t.Parallel()
	kafka, bed := testbed.FakeKafka(t, kfake.NumBrokers(2)), testbed.Single(t)
	bed.Exec(createTable, kafka.NewTopic("t", 1), "")
	kafka.Produce("t", first, ids(0, 3)...)
	kafka.Produce("t", first, ids(3, 5)...)
	bed.Exec("ALTER TABLE t SEAL")
	bed.Stop()
	// A leader that lacked offsets 3 and 4 has taken over. The fake cannot lose them, so they stand for new records.
	testbed.Must(t, kafka.Fake.MoveTopicPartition("t", 0, 1-kafka.Fake.LeaderFor("t", 0)))
	kafka.Produce("t", first, ids(5, 6)...)
	kafka.Fake.ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		reply.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: "t", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 3}}}}
		return reply, nil, true
	})
	bed.Start()
	bed.Want("SELECT id FROM t ORDER BY id", "0 | 1 | 2 | 3 | 3 | 4 | 4 | 5")
	bed.Want("SELECT first_offset, last_offset, reason LIKE '%after they were read%' FROM system.gaps", "3 4 true")
}

func TestLogsInToKafkaAndHidesTheSecrets(t *testing.T) {
	t.Parallel()
	const password = " it's secret "
	c := testbed.NewCertificate(t)
	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	testbed.Must(t, err)
	authority := x509.NewCertPool()
	authority.AddCert(pair.Leaf)
	mutual := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: authority, ClientCAs: authority, ClientAuth: tls.RequireAndVerifyClientCert}
	mechanisms, options := []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}, []kfake.Opt{kfake.TLS(mutual), kfake.EnableSASL()}
	for _, mechanism := range mechanisms {
		options = append(options, kfake.Superuser(mechanism, "me", password))
	}
	kafka := testbed.DialKafka(t, testbed.FakeKafka(t, options...).Address, kgo.DialTLSConfig(mutual), kgo.SASL(plain.Auth{User: "me", Pass: password}.AsMechanism()))
	source, bed := kafka.NewTopic("t", 1), testbed.Single(t)
	kafka.Produce("t", first, ids(0, 1)...)
	bed.Exec(createTable, source, fmt.Sprintf(", kafka_tls = true, kafka_tls_cert = '%s', kafka_tls_key = '%s'", c.Cert, c.Key))
	bed.Await("SELECT error LIKE '%unknown authority%' FROM system.partitions", "true")
	bed.Exec("ALTER TABLE t SET (kafka_tls_ca = '%s')", c.Cert)
	for i, mechanism := range mechanisms {
		bed.Exec("ALTER TABLE t SET (kafka_sasl = '%s', kafka_username = 'me', kafka_password = 'wrong')", strings.ToLower(mechanism))
		bed.Await("SELECT error IS NOT NULL AND error NOT LIKE '%wrong%' FROM system.partitions", "true")
		if got := testbed.Text(bed.SQL(t.Context(), "SELECT COUNT(*) FROM t")); got != fmt.Sprint(i+min(i, 1)) {
			t.Errorf("while the new consumer is locked out, the count is %s", got)
		}
		bed.Exec("ALTER TABLE t SET (kafka_password = %s)", sql.QuoteString(password))
		kafka.Produce("t", first, ids(i+1, i+2)...)
		wantEachOnce(bed, i+2)
	}
	shown := testbed.Text(bed.Exec("SHOW CREATE TABLE t"), nil)
	if strings.Contains(shown, "secret") || strings.Contains(shown, "PRIVATE") || !strings.Contains(shown, "kafka_password = '********'") {
		t.Errorf("SHOW CREATE TABLE gives %s", shown)
	}
	bed.WantError(strings.Replace(shown, "TABLE t", "TABLE copy", 1), "invalid_table", "SHOW CREATE TABLE hides it")
	bed.WantError("ALTER TABLE t SET (kafka_username = '')", "invalid_table", "go together")
	bed.WantError("ALTER TABLE t SET (kafka_tls_ca = '/etc/ca.pem')", "invalid_table", "the text of a PEM file")
	bed.WantError("ALTER TABLE t SET (kafka_topic = 'other')", "invalid_table", `SET cannot change "kafka_topic"`)
}

func TestAPausedTableStandsStillAcrossRestarts(t *testing.T) {
	bed, kafka := start(t, 2, "")
	kafka.Produce(t.Name(), []int32{0, 1}, ids(0, 10)...)
	wantEachOnce(bed, 10)
	bed.Exec("ALTER TABLE t PAUSE")
	kafka.Produce(t.Name(), []int32{0, 1}, ids(10, 30)...)
	for range 2 {
		bed.Await("SELECT SUM(lag), MIN(error) FROM system.partitions", "20 the table is paused")
		if got := testbed.Text(bed.SQL(t.Context(), "SELECT COUNT(*) FROM t")); got != "10" {
			t.Errorf("the count is %s", got)
		}
		bed.Stop()
		bed.Start()
	}
	bed.Exec("ALTER TABLE t RESUME")
	wantEachOnce(bed, 30)
}

func TestShardsGrowAndEachRowStaysOnce(t *testing.T) {
	bed, kafka := start(t, 5, ", seal_rows = 300")
	for round, shards := range []int{2, 3, 7} {
		kafka.Produce(t.Name(), []int32{0, 1, 2, 3, 4}, ids(round*1000, round*1000+1000)...)
		bed.Exec("ALTER TABLE t SET (shards = %d)", shards)
		wantEachOnce(bed, round*1000+1000)
	}
	bed.Want("SELECT partition, shard, offset FROM system.partitions ORDER BY 1", "0 0 600 | 1 1 600 | 2 2 600 | 3 3 600 | 4 4 600")
	bed.WantError("ALTER TABLE t SET (shards = 2)", "invalid_table", "can only grow")
}

func TestADeletedTopicGivesNoSmallerNumber(t *testing.T) {
	bed, kafka := start(t, 1, "")
	kafka.Produce(t.Name(), first, append(ids(0, 5), "poison")...)
	wantEachOnce(bed, 5)
	_, err := kafka.DeleteTopic(t.Context(), t.Name())
	testbed.Must(t, err)
	bed.Await("SELECT SUM(rows) FROM system.segments", "5")
	bed.Stop()
	bed.Start()
	bed.WantError("SELECT COUNT(*) FROM t", "unavailable", "the topic does not exist")
	bed.WantError("ALTER TABLE t PAUSE", "unavailable", "paused while catching up")
	bed.WantError("SELECT COUNT(*) FROM t", "unavailable", "the table is paused")
	bed.Exec("ALTER TABLE t SET (kafka_topic = '')")
	for range 2 {
		bed.Await("SELECT COUNT(*), (SELECT COUNT(*) FROM system.rejects) FROM t", "5 1")
		bed.Stop()
		bed.Start()
	}
}

func TestBrokersCanChangeOnlyForTheSameTopic(t *testing.T) {
	bed, kafka := start(t, 1, "")
	kafka.Produce(t.Name(), first, ids(0, 5)...)
	bed.Exec("ALTER TABLE t SEAL")
	other := testbed.FakeKafka(t)
	other.NewTopic(t.Name(), 1)
	bed.WantError(fmt.Sprintf("ALTER TABLE t SET (kafka_brokers = '%s')", other.Address), "invalid_table", "needs a new table")
	bed.Exec("ALTER TABLE t SET (kafka_brokers = '%s,%[1]s')", kafka.Address)
	kafka.Produce(t.Name(), first, ids(5, 8)...)
	wantEachOnce(bed, 8)
}

func TestALogThatEndsInCompactedOffsetsIsSeenToEnd(t *testing.T) {
	t.Parallel()
	kafka, bed := testbed.FakeKafka(t), testbed.Single(t)
	bed.Exec(createTable, kafka.NewTopic("t", 1), "")
	kafka.Produce("t", first, ids(0, 2)...)
	bed.Exec("ALTER TABLE t SEAL")
	bed.Stop()
	kafka.Produce("t", first, ids(2, 5)...)
	kafka.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		time.Sleep(10 * time.Millisecond)
		asked, reply, empty := request.(*kmsg.FetchRequest), request.ResponseKind().(*kmsg.FetchResponse), kmsg.NewFetchResponseTopicPartition()
		empty.HighWatermark, empty.LastStableOffset = 5, 5
		for _, topic := range asked.Topics {
			reply.Topics = append(reply.Topics, kmsg.FetchResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{empty}})
		}
		return reply, nil, true
	})
	bed.Start()
	bed.Await("SELECT COUNT(*), (SELECT lag FROM system.partitions) FROM t", "2 0")
}
