package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/gamaydb/gamay/errcode"
)

const (
	// callTimeout is on every call, because the client waits for a connection for ever.
	callTimeout = 5 * time.Second
	retryPause  = 500 * time.Millisecond
	keysPerPage = 500
)

// Catalog reads and writes the cluster's state. It is safe for concurrent use.
type Catalog struct {
	ClusterID string

	client *clientv3.Client
	state  atomic.Pointer[State]
	// founded holds while etcd has this cluster. Once it has been seen not to, replaced is set for good.
	founded  []clientv3.Cmp
	replaced atomic.Bool
}

// errReplaced keeps a member of a lost cluster from taking an empty etcd for the news that its tables were dropped.
var errReplaced = errcode.Unavailable.Errorf("etcd has been emptied or rolled back since this process started; stop it, and RESTORE into a new cluster")

// Open joins the cluster, founding it if need be, and loads its state. Call Follow to keep it current.
func Open(ctx context.Context, client *clientv3.Client) (*Catalog, error) {
	c := &Catalog{client: client}
	c.state.Store(&State{})
	own := cluster{FormatVersion, NewID()}
	reply, err := c.transact(ctx, []clientv3.Cmp{absent(clusterKey)}, []clientv3.Op{put(clusterKey, own)})
	if err != nil {
		return nil, err
	}
	if !reply.Succeeded {
		if err := json.Unmarshal(reply.Responses[0].GetResponseRange().Kvs[0].Value, &own); err != nil {
			return nil, fmt.Errorf("catalog key %s: %w", clusterKey, err)
		}
	}
	if own.FormatVersion != FormatVersion {
		return nil, fmt.Errorf("the catalog has format version %d, and this release reads version %d", own.FormatVersion, FormatVersion)
	}
	c.ClusterID = own.ID
	c.founded = []clientv3.Cmp{clientv3.Compare(clientv3.Value(clusterKey), "=", string(put(clusterKey, own).ValueBytes()))}
	state, err := c.Load(ctx)
	if err != nil {
		return nil, err
	}
	c.state.Store(state)
	return c, nil
}

// State returns the latest state that this process knows of. It goes on working while etcd is down.
func (c *Catalog) State() *State { return c.state.Load() }

// Await waits until State includes a revision at which the catalog was written.
func (c *Catalog) Await(ctx context.Context, revision int64) error {
	return c.awaitState(ctx, func(s *State) bool { return s.Revision >= revision })
}

// AwaitServer waits until State lists a server as live.
func (c *Catalog) AwaitServer(ctx context.Context, server Server) error {
	return c.awaitState(ctx, func(s *State) bool { return s.Servers[server.ID] == server })
}

func (c *Catalog) awaitState(ctx context.Context, reached func(*State) bool) error {
	for s := c.State(); !reached(s); s = c.State() {
		select {
		case <-s.Outdated():
		case <-ctx.Done():
			return errcode.Unavailable.Errorf("waiting for news from etcd: %w", ctx.Err())
		}
	}
	return nil
}

// Load reads the current state from etcd itself.
func (c *Catalog) Load(ctx context.Context) (*State, error) {
	d, from, revision := newDraft(&State{}), rootPrefix, int64(0)
	for {
		page, err := c.transact(ctx, nil, []clientv3.Op{clientv3.OpGet(from,
			clientv3.WithRange(clientv3.GetPrefixRangeEnd(rootPrefix)), clientv3.WithLimit(keysPerPage), clientv3.WithRev(revision))})
		if err != nil {
			return nil, err
		}
		if revision == 0 {
			revision = page.Header.Revision
		}
		keys := page.Responses[0].GetResponseRange()
		for _, kv := range keys.Kvs {
			if err := d.apply(kv); err != nil {
				return nil, err
			}
			from = string(kv.Key) + "\x00"
		}
		if !keys.More {
			return d.finish(revision), nil
		}
	}
}

// Follow keeps State current until ctx ends.
func (c *Catalog) Follow(ctx context.Context) {
	for err := c.watch(ctx); Pause(ctx, retryPause) && !c.replaced.Load(); {
		slog.Warn("lost track of the catalog; reading it again", "error", err)
		var state *State
		if state, err = c.Load(ctx); err == nil {
			c.publish(state)
			err = c.watch(ctx)
		}
	}
}

func (c *Catalog) publish(s *State) { close(c.state.Swap(s).outdated) }

func (c *Catalog) watch(ctx context.Context) error {
	// Without a leader required, a watch on a member that is cut off would hang.
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	for news := range c.client.Watch(ctx, rootPrefix, clientv3.WithPrefix(), clientv3.WithRev(c.State().Revision+1)) {
		if err := news.Err(); err != nil {
			return err
		}
		if c.replaced.Load() {
			return errReplaced
		} else if len(news.Events) == 0 {
			continue
		}
		d := newDraft(c.State())
		for _, event := range news.Events {
			if err := d.apply(event.Kv); err != nil {
				return err
			}
		}
		c.publish(d.finish(news.Events[len(news.Events)-1].Kv.ModRevision))
	}
	return errors.New("the watch was closed")
}

// Pause sleeps, and reports whether ctx is still live.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// transact runs one transaction. After an error it may or may not have been applied.
// If the checks fail, the last response is the cluster's key.
func (c *Catalog) transact(ctx context.Context, checks []clientv3.Cmp, then []clientv3.Op, otherwise ...clientv3.Op) (*clientv3.TxnResponse, error) {
	if c.replaced.Load() {
		return nil, errReplaced
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	known := c.State().Revision
	reply, err := c.client.Txn(ctx).If(slices.Concat(c.founded, checks)...).Then(then...).Else(append(otherwise, clientv3.OpGet(clusterKey))...).Commit()
	if err != nil {
		return nil, errcode.Unavailable.Errorf("etcd: %w", err)
	}
	if reply.Header.Revision < known || !reply.Succeeded && !c.isOwn(reply.Responses[len(otherwise)].GetResponseRange().Kvs) {
		if !c.replaced.Swap(true) {
			slog.Error(errReplaced.Error())
		}
		return nil, errReplaced
	}
	return reply, nil
}

func (c *Catalog) isOwn(found []*mvccpb.KeyValue) bool {
	return c.founded == nil || len(found) == 1 && bytes.Contains(found[0].Value, []byte(c.ClusterID))
}

func put(key string, record any, options ...clientv3.OpOption) clientv3.Op {
	value, err := json.Marshal(record)
	if err != nil {
		panic(err) // the records hold only strings and integers
	}
	return clientv3.OpPut(key, string(value), options...)
}

func hasVersion(key string, version int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.Version(key), "=", version)
}

func unchanged(key string, since int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(key), "=", since)
}

// setMark makes an empty key present or absent.
func setMark(key string, set bool) clientv3.Op {
	if set {
		return clientv3.OpPut(key, "")
	}
	return clientv3.OpDelete(key)
}

// change applies ops if checks hold. Either way, State has the reason when it returns.
func (c *Catalog) change(ctx context.Context, checks []clientv3.Cmp, ops ...clientv3.Op) (applied bool, _ error) {
	// The watch tells only of revisions that change the catalog, and etcd may hold other keys.
	reply, err := c.transact(ctx, checks, append(ops, setMark(touchKey, true)), setMark(touchKey, true))
	if err != nil {
		return false, err
	}
	return reply.Succeeded, c.Await(ctx, reply.Header.Revision)
}

func absent(key string) clientv3.Cmp { return hasVersion(key, 0) }

func present(key string) clientv3.Cmp { return clientv3.Compare(clientv3.Version(key), ">", 0) }
