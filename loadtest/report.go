package loadtest

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Latencies has a histogram of times for each label, and one for all.
type Latencies struct {
	Elapsed time.Duration

	labels     []string
	histograms []*hdrhistogram.Histogram
}

// NewLatencies returns empty histograms.
func NewLatencies(labels []string) *Latencies {
	l := &Latencies{labels: labels}
	for range len(labels) + 1 {
		l.histograms = append(l.histograms, hdrhistogram.New(1, time.Hour.Microseconds(), 3))
	}
	return l
}

func (l *Latencies) all() *hdrhistogram.Histogram { return l.histograms[len(l.labels)] }

// Record adds one time. It is not safe for concurrent use.
func (l *Latencies) Record(label int, latency time.Duration) {
	micros := min(latency, time.Hour).Microseconds()
	_, _ = l.histograms[label].RecordValue(micros), l.all().RecordValue(micros) // in range, so neither fails
}

// PerSecond returns the rate of all labels together.
func (l *Latencies) PerSecond() float64 { return float64(l.all().TotalCount()) / l.Elapsed.Seconds() }

// Millis returns a percentile, from 0 to 100, of all labels together.
func (l *Latencies) Millis(percentile float64) float64 {
	return float64(l.all().ValueAtPercentile(percentile)) / 1000
}

func (l *Latencies) writeRows(out io.Writer) {
	for i, h := range l.histograms {
		label := "all"
		if i < len(l.labels) {
			label = l.labels[i]
		} else if len(l.labels) == 1 {
			break
		}
		fmt.Fprintf(out, "%s\t%d\t%.2f", label, h.TotalCount(), h.Mean()/1000)
		for _, percentile := range []float64{50, 95, 99, 100} {
			fmt.Fprintf(out, "\t%.2f", float64(h.ValueAtPercentile(percentile))/1000)
		}
		fmt.Fprintln(out, "\t")
	}
}

// Report is the outcome of a load test in which no query failed and no checked answer was wrong.
type Report struct {
	Queries *Latencies
	// Internal has the queries over all tenants, and Freshness the times from Kafka's
	// acknowledgement of a row until a query saw it. Either may be nil.
	Internal, Freshness *Latencies
	// Checked answers were compared with Referee.
	Checked int
	Referee string
}

// Write prints the report.
func (r *Report) Write(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "ms\tcount\tmean\tp50\tp95\tp99\tmax\t")
	for _, l := range []*Latencies{r.Queries, r.Internal, r.Freshness} {
		if l != nil {
			l.writeRows(table)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "\n%.0f queries a second for %v, with no error.\n%d answers were checked against %s, and all agree.\n",
		r.Queries.PerSecond(), r.Queries.Elapsed.Round(100*time.Millisecond), r.Checked, r.Referee)
	return err
}
