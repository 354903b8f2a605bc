package loadtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/client"
)

const requestTimeout = 30 * time.Second

// Request is one query to send. Q identifies it to whoever checks its answer.
type Request[Q any] struct {
	Query Q
	Label int // the row of the latency table
	Token string
	SQL   []byte
}

// Mix is a source of queries.
type Mix[Q any] struct {
	Labels []string
	// Next fills in a request, appending to its SQL. It is called from many goroutines.
	Next func(r *rand.Rand, request *Request[Q])
}

// Pace says how hard and how long to drive.
type Pace struct {
	Clients  int
	Duration time.Duration
	// Rate is in queries a second. At 0 each client sends as soon as it has its last answer.
	// Otherwise latency counts from when a query was due, however late it could be sent.
	Rate float64
}

// Sample is a request and the rows of its answer.
type Sample[Q any] struct {
	Request[Q]
	Rows [][]any
}

// drive is one timed run.
type drive[Q any] struct {
	Pace
	mix    Mix[Q]
	target *url.URL
	start  time.Time
	due    atomic.Int64 // the number of requests handed out, in an open loop

	mu      sync.Mutex
	total   *Latencies
	samples []Sample[Q]
	wanted  int
}

// Drive sends the mix to the broker at a URL, and keeps some answers from all through the run.
// The first error ends it.
func Drive[Q any](ctx context.Context, broker string, mix Mix[Q], pace Pace, samples int) (*Latencies, []Sample[Q], error) {
	target, err := url.Parse(broker)
	if err != nil {
		return nil, nil, err
	}
	d := &drive[Q]{Pace: pace, mix: mix, target: target, total: NewLatencies(mix.Labels), wanted: samples}
	clients, ctx := errgroup.WithContext(ctx)
	d.start = time.Now()
	for range pace.Clients {
		clients.Go(func() error { return d.client(ctx) })
	}
	err = clients.Wait()
	d.total.Elapsed = time.Since(d.start)
	return d.total, d.samples, err
}

// nextStart waits until a query is due, and returns how long after the start of the run that was.
func (d *drive[Q]) nextStart() time.Duration {
	if d.Rate == 0 {
		return time.Since(d.start)
	}
	at := time.Duration(float64(d.due.Add(1)-1) / d.Rate * float64(time.Second))
	time.Sleep(min(at, d.Duration) - time.Since(d.start))
	return at
}

func (d *drive[Q]) client(ctx context.Context) error {
	var next Request[Q]
	r := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	c := &connection{target: d.target}
	defer c.close()
	for at := d.nextStart(); at < d.Duration && ctx.Err() == nil; at = d.nextStart() {
		next.SQL = next.SQL[:0]
		d.mix.Next(r, &next)
		err := c.query(ctx, next.Token, next.SQL)
		if err == nil {
			err = d.record(&next, &c.response, at)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", next.SQL, err)
		}
	}
	return ctx.Err()
}

func (d *drive[Q]) record(request *Request[Q], response *fasthttp.Response, at time.Duration) error {
	latency := time.Since(d.start) - at
	d.mu.Lock()
	defer d.mu.Unlock()
	d.total.Record(request.Label, latency)
	sampled := time.Duration(len(d.samples))*d.Duration < at*time.Duration(d.wanted)
	if response.StatusCode() == fasthttp.StatusOK && !sampled {
		return nil
	}
	var result client.Result
	if err := client.Decode(response.StatusCode(), response.Body(), &result); err != nil {
		return err
	}
	sample := Sample[Q]{*request, result.Rows}
	sample.SQL = append([]byte(nil), request.SQL...)
	d.samples = append(d.samples, sample)
	return nil
}
