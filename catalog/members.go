package catalog

import (
	"context"
	"errors"
	"log/slog"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/gamaydb/gamay/errcode"
)

const memberLeaseSeconds = 5

// lease is kept alive until it is revoked or lost.
type lease struct {
	*concurrency.Session
	client *clientv3.Client
}

func (c *Catalog) newLease(ctx context.Context, seconds int) (*lease, error) {
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	grant, err := c.client.Grant(call, int64(seconds))
	if err != nil {
		return nil, errcode.Unavailable.Errorf("etcd: %w", err)
	}
	session, err := concurrency.NewSession(c.client, concurrency.WithLease(grant.ID), concurrency.WithTTL(seconds), concurrency.WithContext(ctx))
	if err != nil {
		return nil, errcode.Unavailable.Errorf("etcd: %w", err)
	}
	return &lease{session, c.client}, nil
}

func (l *lease) revoke() {
	l.Orphan()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = l.client.Revoke(ctx, l.Lease()) // if this fails, the lease runs out by itself
}

func (c *Catalog) putLeased(ctx context.Context, key string, record any, seconds int) (*lease, error) {
	l, err := c.newLease(ctx, seconds)
	if err != nil {
		return nil, err
	}
	if _, err := c.transact(ctx, nil, []clientv3.Op{put(key, record, clientv3.WithLease(l.Lease()))}); err != nil {
		l.revoke()
		return nil, err
	}
	return l, nil
}

// Announce lists a server as live until ctx ends, and does so again whenever its lease is lost.
func (c *Catalog) Announce(ctx context.Context, server Server) {
	for live := true; live; live = Pause(ctx, retryPause) && !c.replaced.Load() {
		l, err := c.putLeased(ctx, serversPrefix+server.ID, server, memberLeaseSeconds)
		if err == nil {
			<-l.Done()
			l.revoke()
		} else if ctx.Err() == nil {
			slog.Warn("cannot register this server", "error", err)
		}
	}
}

// Leader is one term of office. Its writes fail once the term is over, even if it has not noticed.
type Leader struct {
	catalog  *Catalog
	inOffice clientv3.Cmp
}

// Campaign stands for election until ctx ends. It calls lead for each term, with a context that
// ends with the term.
func (c *Catalog) Campaign(ctx context.Context, lead func(context.Context, *Leader)) {
	for live := true; live; live = Pause(ctx, retryPause) && !c.replaced.Load() {
		if err := c.serveTerm(ctx, lead); err != nil && ctx.Err() == nil {
			slog.Warn("cannot stand for leader", "error", err)
		}
	}
}

func (c *Catalog) serveTerm(ctx context.Context, lead func(context.Context, *Leader)) error {
	// The election's own writes do not check whose etcd it is.
	if _, err := c.transact(ctx, nil, nil); err != nil {
		return err
	}
	l, err := c.newLease(ctx, memberLeaseSeconds)
	if err != nil {
		return err
	}
	defer l.revoke()
	term, end := context.WithCancel(ctx)
	defer end()
	go func() {
		<-l.Done()
		end()
	}()
	election := concurrency.NewElection(l.Session, leaderPrefix)
	// A campaign that is cancelled waits for etcd for ever, to resign. Revoking the lease does as well.
	elected := make(chan error, 1)
	go func() { elected <- election.Campaign(term, "") }()
	select {
	case err = <-elected:
	case <-term.Done():
		err = errors.New("the lease was lost")
	}
	if err != nil {
		return err
	}
	lead(term, &Leader{c, clientv3.Compare(clientv3.CreateRevision(election.Key()), "=", election.Rev())})
	return nil
}

// Place changes a table's placement, unless that has changed since t was read.
func (l *Leader) Place(ctx context.Context, t *Table, placement Placement) error {
	key := tableKey(t.Spec.ID, placementKind)
	_, err := l.catalog.change(ctx, []clientv3.Cmp{l.inOffice, unchanged(key, t.Placed)}, put(key, placement))
	return err
}

// SetDraining says whether a server is to have no shards. It lasts across the server's restarts.
func (c *Catalog) SetDraining(ctx context.Context, server string, draining bool) error {
	_, err := c.change(ctx, nil, setMark(drainingPrefix+server, draining))
	return err
}
