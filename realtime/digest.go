package realtime

import (
	"context"
	"log/slog"
	"time"

	"github.com/gamaydb/gamay/catalog"
)

const (
	digestInterval = time.Second
	// After a digest comes a rest of this many times its duration.
	digestRest = 20
	// A consumer that lags by more than this spends its time on catching up.
	mostDigestedLag = 2 * time.Second
)

// digestAll keeps giving the current generation's rows their indexes and star-tree.
func (c *Consumer) digestAll(ctx context.Context) {
	for rest := digestInterval; catalog.Pause(ctx, rest); {
		c.mu.Lock()
		view, idle := c.current.segments[catalog.Rows].View(), len(c.frozen) == 0 && time.Since(c.reachedEnd) < mostDigestedLag
		c.mu.Unlock()
		if rest = digestInterval; !idle {
			continue
		}
		start := time.Now()
		if made, err := c.config.Family.Digest(view); err != nil {
			slog.Error("cannot index consuming rows, which will be scanned", "table", c.config.Table.Name, "error", err)
		} else if made {
			c.Probe() // which publishes a view
		}
		rest = max(rest, digestRest*time.Since(start))
	}
}
