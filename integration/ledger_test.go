//go:build integration

package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/gamaydb/gamay/client"
)

// A row's id is its part and its number in that part. A part is a Kafka partition, whose rows
// must show as a prefix, or an import, whose rows must show all at once.
const (
	partitions, tenants = 6, 5
	rowsPerImport       = 200
	everyTenant         = -1

	ledgerTable = `CREATE TABLE t (ts TIMESTAMP, who VARCHAR, part INT, seq BIGINT, mark BIGINT) WITH (time_column = 'ts', tenant_column = 'who',
		star_tree_dimensions = 'part', star_tree_metrics = 'COUNT(*), MAX(seq), SUM(mark)', seal_rows = 1500, replicas = 2, %s)`
	// The star-tree can serve the first. The second reads every id.
	bySums = "SELECT part, COUNT(*), MAX(seq), SUM(mark) FROM t GROUP BY part"
	byIDs  = "SELECT part, COUNT(*), MAX(seq), SUM(mark), COUNT(DISTINCT seq), (SELECT COUNT(*) FROM t) FROM t GROUP BY part"
)

var (
	errLoss      = errors.New("rows are missing")
	errDuplicate = errors.New("rows are there twice")
)

// mark is a hash of an id, so that the sum of the marks tells one set of ids from another.
func mark(part, seq int) int64 {
	h := uint64(part<<40+seq+1) * 0x9e3779b97f4a7c15
	return int64((h ^ h>>29) * 0xbf58476d1ce4e5b9 >> 28)
}

func row(part, seq int) string {
	return fmt.Sprintf(`{"ts": %d, "who": "t%d", "part": %d, "seq": %d, "mark": %d}`, time.Now().UnixMilli(), seq%tenants, part, seq, mark(part, seq))
}

// ledger knows which rows have been sent and acknowledged, and judges answers by that.
type ledger struct {
	mu    sync.Mutex
	parts map[int]*account
}

type account struct {
	marks   []int64     // the sum of the marks of each row that was sent, and of its tenant's earlier ones
	ackedAt []time.Time // of each acknowledged row
	via     string      // the broker that acknowledged an import
}

// send returns a part's next row.
func (l *ledger) send(part int) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.parts[part] == nil {
		l.parts[part] = &account{}
	}
	a := l.parts[part]
	seq := len(a.marks)
	if a.marks = append(a.marks, mark(part, seq)); seq >= tenants {
		a.marks[seq] += a.marks[seq-tenants]
	}
	return row(part, seq)
}

// ack records that a part's next rows are safe.
func (l *ledger) ack(part, rows int, via string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.parts[part]
	a.ackedAt, a.via = append(a.ackedAt, slices.Repeat([]time.Time{time.Now()}, rows)...), via
}

func (l *ledger) acknowledged() (rows int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.parts {
		rows += len(a.ackedAt)
	}
	return rows
}

// prefix returns the count and the sum of the marks of a tenant's rows among the first n.
func (a *account) prefix(n, tenant int) (count int, sum int64) {
	for seq := max(n-tenants, 0); seq < n; seq++ {
		if tenant == everyTenant || seq%tenants == tenant {
			count, sum = count+seq/tenants+1, sum+a.marks[seq]
		}
	}
	return count, sum
}

// question is the circumstances of an answer.
type question struct {
	tenant int
	broker string
	asked  time.Time
	// latest says that the answer must have all that Kafka had acknowledged when it was asked, and
	// settled that it must have every acknowledged import too.
	latest, settled bool
}

// owed returns how many of a part's rows the answer must cover.
func (a *account) owed(part int, q question, freshAsOf time.Time) int {
	by := freshAsOf
	if part >= partitions && (a.via == q.broker || q.settled) || part < partitions && q.latest {
		by = q.asked
	} else if part >= partitions {
		return 0 // another broker may hear of the import a moment later
	}
	return sort.Search(len(a.ackedAt), func(seq int) bool { return !a.ackedAt[seq].Before(by) })
}

// judge returns all that is wrong with an answer to bySums or byIDs.
func (l *ledger) judge(q question, answer *client.Result) (wrong error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found, total := map[int][]int64{}, int64(0)
	for _, cells := range answer.Rows {
		numbers := make([]int64, len(cells))
		for i, cell := range cells {
			numbers[i], _ = cell.(json.Number).Int64()
		}
		if found[int(numbers[0])], total = numbers[1:], total+numbers[1]; l.parts[int(numbers[0])] == nil {
			return fmt.Errorf("part %d was never sent", numbers[0])
		}
	}
	for part, a := range l.parts {
		got := found[part]
		if got == nil {
			got = []int64{0, -1, 0}
		}
		count, distinct, sum, upTo := int(got[0]), int(got[0]), got[2], max(int(got[1])+1, a.owed(part, q, answer.Stats.FreshAsOf))
		if upTo > len(a.marks) {
			return fmt.Errorf("row %d of part %d was never sent", upTo-1, part)
		} else if part >= partitions && count > 0 {
			upTo = rowsPerImport
		}
		if len(got) > 3 {
			if distinct = int(got[3]); got[4] != total {
				return fmt.Errorf("two scans of one statement count %d and %d rows", got[4], total)
			}
		}
		wantCount, wantSum := a.prefix(upTo, q.tenant)
		blame := func(kind error) {
			wrong = errors.Join(wrong, fmt.Errorf("%w: below row %d of part %d, tenant %d has %d rows with %d ids, and should have %d",
				kind, upTo, part, q.tenant, count, distinct, wantCount))
		}
		if distinct < wantCount {
			blame(errLoss)
		}
		if count > distinct || count > wantCount {
			blame(errDuplicate)
		}
		if count == wantCount && sum != wantSum {
			blame(errors.New("the rows are not the ones that were sent"))
		}
	}
	if answer.Stats.HasGaps {
		return errors.Join(wrong, errors.New("the answer has gaps"))
	}
	return wrong
}
