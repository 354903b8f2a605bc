//go:build integration

package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
)

// traffic is steady writes, imports and queries on table t. Every answer is judged.
type traffic struct {
	ledger
	t       *testing.T
	brokers []client.Client
	tokens  []string
	// strict makes a query that fails an error of the test.
	strict bool

	cancel                     context.CancelFunc
	running                    sync.WaitGroup
	answered, refused, poisons atomic.Int64
	slowest                    atomic.Int64
}

func startTraffic(s *stack, strict bool) *traffic {
	t, kafka := s.t, testbed.DialKafka(s.t, s.toKafka.Address)
	s.exec(ledgerTable, kafka.NewTopic("t", partitions))
	s.awaitSettled()
	tr := &traffic{ledger: ledger{parts: map[int]*account{}}, t: t, brokers: s.admins(), strict: strict}
	for tenant := range tenants {
		tr.tokens = append(tr.tokens, must(tr.brokers[0].Mint(t.Context(), client.Grant{Tenant: fmt.Sprint("t", tenant), TTL: "1d"}))(t))
	}
	ctx, cancel := context.WithCancel(t.Context())
	tr.cancel = cancel
	t.Cleanup(tr.stop)
	// A link accepts a connection even while Kafka is down, which the producer would take for a refusal.
	direct := kgo.Dialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, s.kafka.Address)
	})
	producer := kafka.Producer(direct, kgo.AlwaysRetryEOF(), kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(250*time.Millisecond), kgo.MaxBufferedRecords(1<<20))
	tr.running.Go(func() { tr.produce(ctx, producer) })
	tr.running.Go(func() { tr.importFiles(ctx) })
	for _, broker := range slices.Repeat(tr.brokers, 2) {
		tr.running.Go(func() { tr.query(ctx, broker) })
	}
	return tr
}

// stop returns once all that was sent has been acknowledged.
func (tr *traffic) stop() {
	tr.cancel()
	tr.running.Wait()
}

func (tr *traffic) produce(ctx context.Context, producer *kgo.Client) {
	const rowsPerStep, stepsPerPoison = 10, 100
	for step := 0; catalog.Pause(ctx, 10*time.Millisecond); step++ {
		part := rand.IntN(partitions)
		send := func(value string, acknowledged func()) {
			producer.Produce(tr.t.Context(), &kgo.Record{Topic: "t", Partition: int32(part), Value: []byte(value)}, func(_ *kgo.Record, err error) {
				if err == nil {
					acknowledged()
				} else if tr.t.Context().Err() == nil && !tr.t.Failed() {
					tr.t.Error("producing:", err)
				}
			})
		}
		for range rowsPerStep {
			send(tr.send(part), func() { tr.ack(part, 1, "") })
		}
		if step%stepsPerPoison == 0 {
			send(fmt.Sprint("poison ", step), func() { tr.poisons.Add(1) })
		}
	}
	_ = producer.Flush(tr.t.Context()) // it fails only with the test
}

// importFiles repeats each import, under its key, until one try is acknowledged.
func (tr *traffic) importFiles(ctx context.Context) {
	for part := partitions; catalog.Pause(ctx, 2*time.Second); part++ {
		var file strings.Builder
		for range rowsPerImport {
			file.WriteString(tr.send(part) + "\n")
		}
		for live := true; live; live = catalog.Pause(tr.t.Context(), 200*time.Millisecond) {
			broker := tr.brokers[rand.IntN(len(tr.brokers))]
			call, cancel := context.WithTimeout(tr.t.Context(), 10*time.Second)
			_, err := broker.Import(call, "t", "json", fmt.Sprint(part), strings.NewReader(file.String()))
			if cancel(); err == nil {
				tr.ack(part, rowsPerImport, broker.URL)
				break
			}
			tr.failed(tr.t.Context(), err)
		}
	}
}

// failed allows only the errors that say to try again.
func (tr *traffic) failed(ctx context.Context, err error) {
	refusal, answered := errors.AsType[*client.Error](err)
	if ctx.Err() == nil && (tr.strict || answered && refusal.Code != "unavailable" && refusal.Code != "timeout") {
		tr.t.Errorf("%s: a request failed: %s", time.Now().Format(time.StampMilli), testbed.Text(nil, err))
	}
}

func (tr *traffic) query(ctx context.Context, broker client.Client) {
	for catalog.Pause(ctx, 20*time.Millisecond) && !tr.t.Failed() {
		q, sql := question{tenant: rand.IntN(tenants+1) - 1, latest: rand.IntN(10) == 0}, bySums
		if rand.IntN(20) == 0 {
			sql = byIDs
		}
		start := time.Now()
		wrong, err := tr.ask(ctx, broker, q, sql)
		if err != nil {
			if _, fromBroker := errors.AsType[*client.Error](err); fromBroker {
				tr.refused.Add(1)
			}
			tr.failed(ctx, err)
			continue
		} else if wrong != nil {
			tr.t.Errorf("%s: %+v: %s: %v", time.Now().Format(time.StampMilli), q, sql, wrong)
		}
		tr.answered.Add(1)
		tr.slowest.Store(max(tr.slowest.Load(), int64(time.Since(start))))
	}
}

// ask returns what is wrong with an answer, or why there is none.
func (tr *traffic) ask(ctx context.Context, broker client.Client, q question, sql string) (wrong, err error) {
	ctx, cancel := context.WithTimeout(ctx, 12*time.Second)
	defer cancel()
	query := client.Query{SQL: sql, Options: map[string]any{"timeout_ms": 10_000}}
	if q.latest {
		query.Options["wait_for"] = "latest"
	}
	if q.broker, q.asked = broker.URL, time.Now(); q.tenant != everyTenant {
		broker = broker.As(tr.tokens[q.tenant])
	}
	answer, err := broker.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	return tr.judge(q, answer), nil
}

// audit waits for an answer as each tenant and as the admin, which must have every acknowledged row once.
func (tr *traffic) audit(broker client.Client) (wrong error) {
	for tenant := everyTenant; tenant < tenants; tenant++ {
		testbed.Eventually(tr.t, func() error {
			found, err := tr.ask(tr.t.Context(), broker, question{tenant: tenant, latest: true, settled: true}, byIDs)
			wrong = errors.Join(wrong, found)
			return err
		})
	}
	return wrong
}

// auditAll is for when the traffic has stopped. It checks the rejects too.
func (tr *traffic) auditAll(brokers ...client.Client) {
	tr.t.Helper()
	for _, broker := range brokers {
		testbed.Must(tr.t, tr.audit(broker))
		testbed.Await(tr.t, broker, "SELECT COUNT(*), COUNT(DISTINCT payload) FROM system.rejects", fmt.Sprint(tr.poisons.Load(), tr.poisons.Load()))
	}
}

func (tr *traffic) report() {
	tr.t.Logf("%d rows were acknowledged; %d answers were judged, the slowest after %v; %d queries got 503 or 504",
		tr.acknowledged(), tr.answered.Load(), time.Duration(tr.slowest.Load()).Round(time.Millisecond), tr.refused.Load())
	if tr.answered.Load() <= tr.refused.Load() {
		tr.t.Error("most queries were refused")
	}
}
