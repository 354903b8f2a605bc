package broker

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/rpc"
)

// catchUpMargin is how long a statement that is done waits for the other replicas to come as far.
const catchUpMargin = time.Second

// leg is the shards that one server is asked for, and its reply.
type leg struct {
	peer    *peer
	targets []*target
	reply   rpc.Reply
}

func (l *leg) shards() []rpc.Shard {
	shards := make([]rpc.Shard, len(l.targets))
	for i, t := range l.targets {
		shards[i] = t.Shard
	}
	return shards
}

// withTarget adds a shard to the leg of a server.
func withTarget(legs []*leg, p *peer, t *target) []*leg {
	i := slices.IndexFunc(legs, func(l *leg) bool { return l.peer == p })
	if i < 0 {
		i, legs = len(legs), append(legs, &leg{peer: p})
	}
	legs[i].targets = append(legs[i].targets, t)
	return legs
}

// errand is one stage of a query on its way to the servers. Calls that have been given up may outlive it.
type errand struct {
	message rpc.Message
	shards  int
	key     uint64
	// hedgeAfter is how long a server may take before another is asked as well.
	hedgeAfter time.Duration
	hedging    *hedging
}

// scatter adds every shard's rows to run.
func (b *Broker) scatter(c *call, r *route, run *exec.Run) (err error) {
	request := &c.request
	if request.ExactEpoch = r.oneEpoch; b.Local != nil {
		request.Shards = r.shards
		return b.Local.Scan(request, run, &c.reply)
	}
	e := &errand{message: request.Encode(), shards: len(r.targets), hedging: &b.hedging}
	var legs []*leg
	switch {
	case request.EarlierScan:
		legs = c.pinned[r]
		err = e.askAgain(legs)
	case !r.replicated:
		legs, err = e.ask(r.targets, nil)
	default:
		// The admin's queries are spread by their text, so that one that is repeated stays with one server too.
		e.key = xxhash.Sum64String(cmp.Or(request.Call.Scope.TenantID(), request.SQL))
		start, usual := time.Now(), b.hedging.usualFor(xxhash.Sum64(c.shape.Key)+xxhash.Sum64String(request.Call.Scope.TenantID())+uint64(request.Stage))
		e.hedgeAfter = b.hedging.admit(usual)
		if legs, err = e.ask(r.targets, nil); err == nil {
			if usual.Store(int64(time.Since(start))); request.WaitForLatest {
				r.catchUpOthers(legs)
			}
		}
	}
	if err == nil && request.LaterScan {
		if c.pinned == nil {
			c.pinned = map[*route][]*leg{}
		}
		c.pinned[r] = legs
	}
	for i := 0; i < len(legs) && err == nil; i++ {
		c.reply.Include(legs[i].reply.FreshAsOf, legs[i].reply.HasGaps)
		err = run.Merge(legs[i].reply.Partial)
	}
	return err
}

// ask returns legs whose replies cover each of the shards once, from servers that are not to be avoided.
func (e *errand) ask(targets []*target, avoid []*peer) ([]*leg, error) {
	var legs []*leg
	now := time.Now()
	for _, t := range targets {
		p := t.choose(e.key, avoid, now)
		if p == nil {
			return nil, t.errDown()
		}
		legs = withTarget(legs, p, t)
	}
	if len(legs) == 1 {
		return e.askOrOthers(legs[0], avoid)
	}
	answered := make([][]*leg, len(legs))
	err := inParallel(len(legs), func(i int) (err error) {
		answered[i], err = e.askOrOthers(legs[i], avoid)
		return err
	})
	return slices.Concat(answered...), err
}

// askAgain goes back to the servers that keep a statement's views. If one fails, the statement must start over.
func (e *errand) askAgain(legs []*leg) error {
	err := inParallel(len(legs), func(i int) error { return e.send(legs[i]) })
	if anotherMayCure(err) {
		return rpc.Outdated.Errorf("%w", err)
	}
	return err
}

func (e *errand) send(l *leg) error {
	l.reply = rpc.Reply{FreshAsOf: math.MaxInt64}
	return l.peer.remote.Query(e.message, rpc.Part{Shards: l.shards(), Finish: len(l.targets) == e.shards}, &l.reply)
}

// anotherMayCure reports whether an error is the server's own, and not the query's.
func anotherMayCure(err error) bool {
	code := errcode.Of(err)
	return err != nil && (code == errcode.Unavailable || code == rpc.Outdated || code == errcode.Corrupt || code == errcode.Internal)
}

// askOrOthers asks a leg's server. If that fails or is slow it asks other replicas, and takes the first answer.
func (e *errand) askOrOthers(l *leg, avoid []*peer) ([]*leg, error) {
	untried := func(p *peer) bool { return p != l.peer && !slices.Contains(avoid, p) }
	if slices.ContainsFunc(l.targets, func(t *target) bool { return !slices.ContainsFunc(t.replicas, untried) }) {
		return []*leg{l}, e.send(l)
	}
	type outcome struct {
		legs []*leg
		err  error
	}
	first, second := make(chan outcome, 1), chan outcome(nil)
	go func() { first <- outcome{[]*leg{l}, e.send(l)} }()
	timer := time.NewTimer(e.hedgeAfter)
	defer timer.Stop()
	var failure error
	for hedged := false; first != nil || second != nil; {
		var o outcome
		select {
		case o = <-first:
			first = nil
		case o = <-second:
			if second = nil; o.err == nil {
				l.peer.shun()
			}
		case now := <-timer.C:
			if !hedged && !l.peer.isSilent(now) && !e.hedging.spend() {
				timer.Reset(pollInterval)
				continue
			}
		}
		if o.err == nil && o.legs != nil || o.err != nil && !anotherMayCure(o.err) {
			return o.legs, o.err
		}
		// Outdated promises most, as the statement is then tried again.
		if failure == nil || errcode.Of(o.err) == rpc.Outdated {
			failure = o.err
		}
		if !hedged {
			others := make(chan outcome, 1)
			hedged, second = true, others
			go func() {
				legs, err := e.ask(l.targets, append(slices.Clip(avoid), l.peer))
				others <- outcome{legs, err}
			}()
		}
	}
	return nil, failure
}

// catchUpOthers has the replicas that have not answered read all that Kafka holds, so that no later
// query sees less than this statement. One that cannot within catchUpMargin is avoided.
func (r *route) catchUpOthers(answered []*leg) {
	var legs []*leg
	for _, t := range r.targets {
		for i, rated := range t.standings(nil, time.Now()) {
			p := t.replicas[i]
			if rated != silent && rated != lagging && !slices.ContainsFunc(answered, func(l *leg) bool { return l.peer == p && slices.Contains(l.targets, t) }) {
				legs = withTarget(legs, p, t)
			}
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), catchUpMargin)
	defer cancel()
	_ = inParallel(len(legs), func(i int) error {
		if legs[i].peer.CatchUp(ctx, legs[i].shards()) != nil {
			legs[i].peer.shun()
		}
		return nil
	})
}

// inParallel runs n tasks, the first on this goroutine, and returns the first task's error that has one.
func inParallel(n int, task func(i int) error) error {
	errs := make([]error, n)
	var others sync.WaitGroup
	for i := 1; i < n; i++ {
		others.Go(func() { errs[i] = task(i) })
	}
	if n > 0 {
		errs[0] = task(0)
	}
	others.Wait()
	return cmp.Or(errs...)
}
