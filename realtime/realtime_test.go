package realtime_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
)

var first = []int32{0}

// ids returns a record for each id from from up to but excluding to.
func ids(from, to int) (records []string) {
	for id := from; id < to; id++ {
		records = append(records, fmt.Sprintf(`{"ts": %d, "tenant": "t%d", "id": %d}`, 1800000000000+id, id%3, id))
	}
	return records
}

// realKafka is the address of Apache Kafka, if the tests are to run against that.
var realKafka string

func newKafka(t *testing.T) *testbed.Kafka {
	if realKafka != "" {
		return testbed.DialKafka(t, realKafka)
	}
	return testbed.FakeKafka(t)
}

const createTable = "CREATE TABLE t (ts TIMESTAMP, tenant VARCHAR, id BIGINT) WITH (time_column = 'ts', tenant_column = 'tenant', %s%s)"

func start(t *testing.T, partitions int32, options string) (*testbed.Bed, *testbed.Kafka) {
	t.Parallel()
	kafka, bed := newKafka(t), testbed.Single(t)
	bed.Exec(createTable, kafka.NewTopic(t.Name(), partitions), options)
	return bed, kafka
}

// wantEachOnce checks ids, since a loss and a duplicate would cancel out in a count.
func wantEachOnce(bed *testbed.Bed, rows int) {
	bed.Want("SELECT COUNT(*), MIN(id), MAX(id) FROM t", fmt.Sprint(rows, 0, rows-1))
	bed.Want("SELECT id FROM t GROUP BY id HAVING COUNT(*) > 1", "")
}

func wantSegments(t *testing.T, bed *testbed.Bed) {
	testbed.Eventually(t, func() error {
		if len(bed.Exec("SELECT name FROM system.segments").Rows) == 0 {
			return errors.New("nothing was sealed")
		}
		return nil
	})
}

func TestQueriesSeeAPrefixWhileSegmentsSeal(t *testing.T) {
	const rows, step = 30_000, 500
	bed, kafka := start(t, 1, ", seal_rows = 700")
	var producer sync.WaitGroup
	defer producer.Wait()
	producer.Go(func() {
		for from := 0; from < rows; from += step {
			kafka.Produce(t.Name(), first, ids(from, from+step)...)
		}
	})
	for seen := 0; seen < rows; {
		var count, sum int
		answer := testbed.Text(bed.SQL(t.Context(), "SELECT COUNT(*), COALESCE(SUM(id), 0) FROM t"))
		if _, err := fmt.Sscan(answer, &count, &sum); err != nil || count < seen || sum != count*(count-1)/2 {
			t.Fatalf("after %d rows, the count and the sum are %s", seen, answer)
		}
		seen = count
	}
	bed.Exec("ALTER TABLE t SEAL")
	bed.Want("SELECT SUM(rows), MAX(rows) FROM system.segments", fmt.Sprint(rows, 700))
}

func TestRestartResumesAtTheCheckpoint(t *testing.T) {
	bed, kafka := start(t, 3, ", seal_rows = 400")
	for round := range 3 {
		kafka.Produce(t.Name(), []int32{0, 1, 2}, ids(round*1000, round*1000+1000)...)
		wantEachOnce(bed, round*1000+1000)
		bed.Stop()
		if round == 1 { // the local copies are only a cache
			testbed.Must(t, os.RemoveAll(filepath.Join(bed.Config.DataDir, "segments")))
		}
		bed.Start()
		if got := testbed.Text(bed.SQL(t.Context(), "SELECT COUNT(*) FROM t")); got != fmt.Sprint(round*1000+1000) {
			t.Errorf("the first answer after a restart is %s", got)
		}
	}
	wantEachOnce(bed, 3000)
}

func TestSealsByAge(t *testing.T) {
	bed, kafka := start(t, 1, ", seal_age = '200ms'")
	kafka.Produce(t.Name(), first, ids(0, 5)...)
	wantSegments(t, bed)
	wantEachOnce(bed, 5)
}

func TestSealsByMemory(t *testing.T) {
	bed, kafka := start(t, 1, "")
	bed.Stop()
	bed.Config.MutableMemory = 16
	bed.Start()
	kafka.Produce(t.Name(), first, ids(0, 300_000)...)
	wantSegments(t, bed)
	wantEachOnce(bed, 300_000)
}

func TestPoisonRecordsAreRejectedOnce(t *testing.T) {
	bed, kafka := start(t, 1, "")
	kafka.Produce(t.Name(), first, ids(0, 1)[0], `{"ts": 1800000000000, "ten`, `{"ts": 1800000000000000000, "tenant": "a"}`,
		`{"ts": 1800000000000}`, "\xff", ids(1, 2)[0])
	for range 2 {
		wantEachOnce(bed, 2)
		bed.Want("SELECT \"table\", partition, offset FROM system.rejects ORDER BY offset", "t 0 1 | t 0 2 | t 0 3 | t 0 4")
		bed.Want("SELECT reason LIKE '%nanoseconds%', payload FROM system.rejects WHERE offset = 2", `true {"ts": 1800000000000000000, "tenant": "a"}`)
		bed.Want("SELECT lag FROM system.partitions", "0")
		bed.Exec("ALTER TABLE t SEAL")
		bed.Stop()
		bed.Start()
	}
}

func TestReadsOnlyCommittedTransactions(t *testing.T) {
	bed, kafka := start(t, 1, "")
	producer := kafka.Producer(kgo.TransactionalID(t.Name()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	transact := func(outcome kgo.TransactionEndTry, records []string) {
		testbed.Must(t, producer.BeginTransaction())
		testbed.Must(t, producer.ProduceSync(t.Context(), testbed.Records(t.Name(), first, records...)...).FirstErr())
		testbed.Must(t, producer.EndTransaction(t.Context(), outcome))
	}
	transact(kgo.TryCommit, ids(0, 1))
	transact(kgo.TryAbort, ids(100, 60_000)) // more than a fetch holds
	wantEachOnce(bed, 1)
	transact(kgo.TryCommit, ids(1, 2))
	wantEachOnce(bed, 2)

	// The log now ends in a commit marker.
	bed.Exec("ALTER TABLE t SEAL")
	bed.Stop()
	bed.Start()
	wantEachOnce(bed, 2)
	bed.Want("SELECT lag FROM system.partitions", "0")
	bed.Want("SELECT COUNT(*) FROM system.gaps", "0")
}

func TestExpiredOffsetsAreAGap(t *testing.T) {
	bed, kafka := start(t, 1, "")
	kafka.Produce(t.Name(), first, ids(0, 3)...)
	bed.Exec("ALTER TABLE t SEAL")
	bed.Stop()
	kafka.Produce(t.Name(), first, ids(3, 10)...)
	_, err := kafka.DeleteRecords(t.Context(), kadm.OffsetsList{{Topic: t.Name(), At: 6}}.Offsets())
	testbed.Must(t, err)
	bed.Start()
	bed.Want("SELECT id FROM t ORDER BY id", "0 | 1 | 2 | 6 | 7 | 8 | 9")
	bed.Want("SELECT partition, first_offset, last_offset FROM system.gaps", "0 3 5")
	if !bed.Exec("SELECT COUNT(*) FROM t").Stats.HasGaps {
		t.Error("has_gaps is false")
	}
}

func TestRecreatedTopicIsReadFromItsStart(t *testing.T) {
	bed, kafka := start(t, 1, "")
	kafka.Produce(t.Name(), first, ids(0, 5)...)
	bed.Exec("ALTER TABLE t SEAL")
	recreate := func(records []string) {
		_, err := kafka.DeleteTopic(t.Context(), t.Name())
		testbed.Must(t, err)
		kafka.NewTopic(t.Name(), 1)
		kafka.Produce(t.Name(), first, records...)
	}
	bed.Stop()
	recreate(ids(5, 13))
	bed.Start()
	wantEachOnce(bed, 13)
	recreate(ids(13, 15))
	wantEachOnce(bed, 15)
	bed.Want("SELECT COUNT(*) FROM system.gaps WHERE reason LIKE '%recreated%'", "2")
}

func TestNewPartitionsAreReadFromTheirStart(t *testing.T) {
	bed, kafka := start(t, 1, ", shards = 2")
	kafka.Produce(t.Name(), first, ids(0, 2)...)
	wantEachOnce(bed, 2)
	_, err := kafka.CreatePartitions(t.Context(), 2, t.Name())
	testbed.Must(t, err)
	kafka.Produce(t.Name(), []int32{1, 2}, ids(2, 5)...) // before they are noticed
	wantEachOnce(bed, 5)
	kafka.Produce(t.Name(), []int32{1, 2}, ids(5, 11)...)
	wantEachOnce(bed, 11)
	if got := testbed.Text(bed.Tenant("t0").SQL(t.Context(), "SELECT id FROM t ORDER BY id")); got != "0 | 3 | 6 | 9" {
		t.Errorf("a tenant's rows in three partitions are %s", got)
	}
}

func TestKafkaStartLatestSkipsOnlyEarlierRecords(t *testing.T) {
	bed, kafka := start(t, 1, "")
	kafka.Produce(t.Name(), first, ids(0, 3)...)
	bed.Exec("CREATE TABLE late (id INT) WITH (kafka_brokers = '%s', kafka_topic = '%s', kafka_start = 'latest')", kafka.Address, t.Name())
	kafka.Produce(t.Name(), first, ids(3, 5)...)
	bed.Want("SELECT id FROM late ORDER BY id", "3 | 4")
}

func TestRestartWithoutKafkaRefusesToAnswerShort(t *testing.T) {
	t.Parallel()
	bed := testbed.Single(t)
	bed.Stop()
	bed.Config.DevKafka = "127.0.0.1:0"
	bed.Start()
	kafka := testbed.DialKafka(t, bed.KafkaAddress)
	bed.Exec("CREATE TABLE t (id INT) WITH (kafka_brokers = '%s', kafka_topic = 'made-on-first-use')", kafka.Address)
	kafka.Produce("made-on-first-use", []int32{0, 3}, ids(0, 4)...)
	bed.Exec("ALTER TABLE t SEAL")
	kafka.Produce("made-on-first-use", first, ids(4, 6)...)
	wantEachOnce(bed, 6)

	bed.Stop()
	bed.Config.DevKafka = ""
	bed.Start()
	if got := testbed.Text(bed.SQL(t.Context(), "SELECT COUNT(*) FROM t")); !strings.HasPrefix(got, "unavailable: ") {
		t.Errorf("without Kafka the answer is %s", got)
	}
	stale := client.Query{SQL: "SELECT COUNT(*) FROM t", Options: map[string]any{"max_staleness_ms": 3_600_000}}
	if got := testbed.Text(bed.Query(t.Context(), stale)); got != "4" {
		t.Errorf("with max_staleness_ms the answer is %s", got)
	}

	bed.Stop()
	bed.Config.DevKafka = kafka.Address
	bed.Start()
	wantEachOnce(bed, 6)
}
