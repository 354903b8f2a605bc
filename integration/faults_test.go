//go:build integration

package integration

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/rig"
)

var (
	faultCount = flag.Int("faults", 0, "how many faults TestFaults injects; 0 for one of each kind")
	seed       = flag.Uint64("seed", 1, "what decides the faults, their victims and their lengths")
)

// pastLease is longer than a member's lease in etcd.
const pastLease = 7 * time.Second

// nemesis injects faults. Each returns what undoes it, and the least time that it must last.
type nemesis struct {
	*stack
	*rand.Rand
}

type fault struct {
	name   string
	inject func(nemesis) (heal func(), lasts time.Duration)
}

var faults = []fault{
	{"kill a server", func(n nemesis) (func(), time.Duration) { return n.kill(pick(n, n.Servers)), 0 }},
	{"kill a server until its shards move", func(n nemesis) (func(), time.Duration) { return n.kill(pick(n, n.Servers)), 16 * time.Second }},
	{"kill a broker", func(n nemesis) (func(), time.Duration) { return n.kill(pick(n, n.Brokers)), 0 }},
	{"kill every server", func(n nemesis) (func(), time.Duration) { return n.kill(n.Servers...), 0 }},
	{"stop a server", func(n nemesis) (func(), time.Duration) { return suspend(pick(n, n.Servers)), pastLease }},
	{"stop a broker", func(n nemesis) (func(), time.Duration) { return suspend(pick(n, n.Brokers)), pastLease }},
	{"cut a member from etcd", func(n nemesis) (func(), time.Duration) { return cut(n.anyMember(), n.toEtcd...), pastLease }},
	{"cut a member from S3", func(n nemesis) (func(), time.Duration) { return cut(n.anyMember(), n.toS3), 0 }},
	{"cut a server from Kafka", func(n nemesis) (func(), time.Duration) { return cut(pick(n, n.Servers), n.toKafka), 0 }},
	{"cut a broker from a server", func(n nemesis) (func(), time.Duration) { return cut(pick(n, n.Brokers), pick(n, n.toServers)), 0 }},
	{"wipe a disk", func(n nemesis) (func(), time.Duration) { return n.wipe(), 0 }},
	{"overwrite files", func(n nemesis) (func(), time.Duration) { return n.damage(overwrite), 0 }},
	{"truncate files", func(n nemesis) (func(), time.Duration) { return n.damage(truncate), 0 }},
	{"kill a member of etcd", func(n nemesis) (func(), time.Duration) { return n.kill(pick(n, n.etcd)), 0 }},
	{"kill etcd", func(n nemesis) (func(), time.Duration) { return n.kill(n.etcd...), 0 }},
	{"stop etcd", func(n nemesis) (func(), time.Duration) { return suspend(n.etcd...), pastLease }},
	{"kill Kafka", func(n nemesis) (func(), time.Duration) { return n.kill(n.kafka), 0 }},
	{"stop Kafka", func(n nemesis) (func(), time.Duration) { return suspend(n.kafka), 0 }},
	{"kill S3", func(n nemesis) (func(), time.Duration) { return n.kill(n.s3), 0 }},
	{"stop S3", func(n nemesis) (func(), time.Duration) { return suspend(n.s3), 0 }},
}

func pick[T any](n nemesis, among []T) T { return among[n.IntN(len(among))] }

func (n nemesis) anyMember() *rig.Process { return pick(n, slices.Concat(n.Servers, n.Brokers)) }

func (n nemesis) kill(victims ...*rig.Process) (heal func()) {
	for _, p := range victims {
		p.Kill()
	}
	return func() {
		for _, p := range victims {
			if p.Exited() { // another fault may have killed and started it too
				testbed.Must(n.t, p.Start(n.t.Context()))
			}
		}
	}
}

func suspend(victims ...*rig.Process) (heal func()) {
	signal := func(s syscall.Signal) {
		for _, p := range victims {
			p.Signal(s)
		}
	}
	signal(syscall.SIGSTOP)
	return func() { signal(syscall.SIGCONT) }
}

func cut(from *rig.Process, links ...*rig.Link) (heal func()) {
	for _, l := range links {
		l.CutFrom(from)
	}
	return func() {
		for _, l := range links {
			l.Mend()
		}
	}
}

func (n nemesis) wipe() (heal func()) {
	i := n.IntN(len(n.Servers))
	heal = n.kill(n.Servers[i])
	testbed.Must(n.t, os.RemoveAll(n.Folders[i]))
	return heal
}

// damage spoils about half of a running server's files, those that await their upload too.
func (n nemesis) damage(spoil func(*os.File, int64, *rand.Rand) error) (heal func()) {
	folder, own := pick(n, n.Folders), rand.New(rand.NewPCG(n.Uint64(), 0)) // the schedule must not depend on the files
	for _, path := range must(filepath.Glob(filepath.Join(folder, "*", "*.seg")))(n.t) {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			continue // merged away just now
		}
		if size := must(file.Stat())(n.t).Size(); size > 0 && own.IntN(2) == 0 {
			testbed.Must(n.t, spoil(file, size, own))
		}
		testbed.Must(n.t, file.Close())
	}
	return func() {}
}

func overwrite(file *os.File, size int64, r *rand.Rand) error {
	at := r.Int64N(size)
	_, err := file.WriteAt(slices.Repeat([]byte{0x55}, int(min(size-at, 1+r.Int64N(4096)))), at)
	return err
}

func truncate(file *os.File, size int64, r *rand.Rand) error { return file.Truncate(r.Int64N(size)) }

// operate does what an operator might, whatever else is going on. Any of it may be refused.
func operate(ctx context.Context, tr *traffic) {
	r, shards := rand.New(rand.NewPCG(*seed, 1)), 3
	alter := func(action string) bool {
		call, cancel := context.WithTimeout(tr.t.Context(), 12*time.Second)
		defer cancel()
		_, err := tr.brokers[r.IntN(len(tr.brokers))].Query(call, client.Query{SQL: "ALTER TABLE t " + action, Options: map[string]any{"timeout_ms": 10_000}})
		if err != nil {
			tr.failed(ctx, err)
		}
		return err == nil || tr.t.Context().Err() != nil
	}
	for step := 1; catalog.Pause(ctx, 4*time.Second); step++ {
		action := []string{"SEAL", "COMPACT", fmt.Sprintf("SET (seal_rows = %d)", 500+r.IntN(2000))}[r.IntN(3)]
		if step%40 == 8 && shards < partitions {
			shards++
			action = fmt.Sprintf("SET (shards = %d)", shards)
		} else if step%10 == 5 {
			action = "PAUSE"
		}
		// A statement that was given up may still take effect, so RESUME follows every one.
		for alter(action); !alter("RESUME"); {
			time.Sleep(200 * time.Millisecond)
		}
	}
}

func TestFaults(t *testing.T) {
	n := nemesis{newStack(t), rand.New(rand.NewPCG(*seed, 0))}
	tr := startTraffic(n.stack, false)
	operating, stopOperating := context.WithCancel(t.Context())
	defer stopOperating()
	tr.running.Go(func() { operate(operating, tr) })

	var schedule []fault
	for count := cmp.Or(*faultCount, len(faults)); len(schedule) < count; {
		for _, i := range n.Perm(len(faults))[:min(len(faults), count-len(schedule))] {
			schedule = append(schedule, faults[i])
		}
	}
	for done := 0; done < len(schedule) && !t.Failed(); {
		together := schedule[done:min(done+1+n.IntN(3), len(schedule))]
		n.endure(together)
		// Some faults hit a cluster that has not got over the last ones.
		if done += len(together); n.IntN(2) == 0 {
			testbed.Must(t, tr.audit(pick(n, tr.brokers)))
		}
	}
	stopOperating()
	tr.stop()
	tr.report()
	testbed.Await(t, tr.brokers[0], "ALTER TABLE t RESUME", "") // etcd may still be getting over the last fault
	tr.auditAll(tr.brokers...)
	n.awaitSettled()
	for _, server := range n.Servers { // so that every replica is read
		heal := n.kill(server)
		tr.auditAll(tr.brokers[0])
		heal()
		n.awaitSettled()
	}
	n.loseCluster()
	n.startCluster()
	n.exec("RESTORE")
	tr.auditAll(n.admins()...)
	t.Logf("%d faults with seed %d: every row is there once, on every replica and after a restore", len(schedule), *seed)
	n.plantErrors(tr)
}

// endure lets some faults overlap, undoes them, and checks that no member has crashed.
func (n nemesis) endure(together []fault) {
	var heals []func()
	var longest time.Duration
	for _, f := range together {
		n.t.Log(time.Now().Format(time.StampMilli), f.name)
		heal, lasts := f.inject(n)
		heals, longest = append(heals, heal), max(longest, lasts)
		time.Sleep(time.Duration(n.IntN(500)) * time.Millisecond)
	}
	time.Sleep(longest + time.Duration(500+n.IntN(3000))*time.Millisecond)
	for _, heal := range heals {
		heal()
	}
	for _, p := range slices.Concat(n.Servers, n.Brokers) {
		if log := p.Log(); p.Exited() || strings.Contains(log, "panic") {
			n.t.Fatalf("a member has crashed:\n%s", log[max(len(log)-5000, 0):])
		}
	}
}

// plantErrors tampers with the catalog, to show that the checks can fail.
func (n nemesis) plantErrors(tr *traffic) {
	ctx, t := n.t.Context(), n.t
	n.exec("ALTER TABLE t SEAL")
	etcd := must(clientv3.New(clientv3.Config{Endpoints: []string{n.etcd[0].Address}, Logger: zap.NewNop()}))(t)
	defer etcd.Close()
	table := "/gamay/tables/" + n.exec("SELECT id FROM system.tables").Rows[0][0].(string)
	wantCaught := func(kind error) {
		t.Helper()
		testbed.Eventually(t, func() error {
			if wrong := tr.audit(n.admins()[0]); !errors.Is(wrong, kind) {
				return fmt.Errorf("the checker says %v, and should say that %w", wrong, kind) //nolint:errorlint // it may be nil
			}
			t.Logf("the checker caught what was planted: %v", kind)
			return nil
		})
	}
	moveCheckpoint := func(by int64) {
		var checkpoint catalog.Checkpoint
		testbed.Must(t, json.Unmarshal(must(etcd.Get(ctx, table+"/checkpoint/0"))(t).Kvs[0].Value, &checkpoint))
		checkpoint.Writer, checkpoint.Partitions[0] = "", catalog.Position{Offset: checkpoint.Partitions[0].Offset + by, LeaderEpoch: -1}
		must(etcd.Put(ctx, table+"/checkpoint/0", string(must(json.Marshal(checkpoint))(t))))(t)
	}

	// One row is skipped.
	n.exec("ALTER TABLE t PAUSE")
	testbed.DialKafka(t, n.toKafka.Address).Produce("t", []int32{0}, tr.send(0), tr.send(0))
	tr.ack(0, 2, "")
	moveCheckpoint(1)
	n.exec("ALTER TABLE t RESUME")
	wantCaught(errLoss)
	// The next is read twice, which makes the count right again.
	n.exec("ALTER TABLE t SEAL")
	moveCheckpoint(-1)
	testbed.Await(t, n.admins()[0], "SELECT COUNT(*) FROM t", fmt.Sprint(tr.acknowledged()))
	wantCaught(errDuplicate)
	wantCaught(errLoss)
}
