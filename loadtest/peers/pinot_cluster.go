package peers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/rig"
)

const (
	// pinotPatience bounds a request, and a wait in which nothing changes.
	pinotPatience    = 10 * time.Minute
	pinotPollEvery   = 100 * time.Millisecond
	progressInterval = 15 * time.Second
)

// pinotCluster is Apache Pinot's ZooKeeper, controller, server and broker, in one process.
type pinotCluster struct {
	*rig.Process
	controller, folder, consumerFactory string
	http                                fasthttp.Client
}

// startPinot starts Pinot, installing it on first use.
func startPinot(ctx context.Context, r *rig.Rig) (_ *pinotCluster, err error) {
	p, broker := &pinotCluster{controller: r.Address(), folder: r.Path("pinot")}, r.Address()
	args := []string{p.folder, rig.Port(broker), rig.Port(p.controller)}
	for range 4 {
		args = append(args, rig.Port(r.Address()))
	}
	if p.Process, err = r.Start(ctx, broker, r.Script("pinot"), args...); err != nil {
		return nil, err
	}
	factory, err := os.ReadFile(filepath.Join(p.folder, "consumer-factory"))
	if err != nil {
		return nil, err
	}
	p.consumerFactory = string(factory)
	// The broker listens a moment before it has joined the cluster.
	return p, p.await(ctx, func() (string, bool, error) {
		return "starting", p.call(fasthttp.MethodGet, broker+"/health", nil, nil) == nil, nil
	})
}

// Close ends the process and deletes its data.
func (p *pinotCluster) Close() {
	p.Kill()
	_ = os.RemoveAll(p.folder) // the rig tries again
}

// await calls poll until it says done or fails, or its state has long been the same.
func (p *pinotCluster) await(ctx context.Context, poll func() (state string, done bool, err error)) error {
	var last string
	for changed, printed := time.Now(), time.Now(); ; {
		state, done, err := poll()
		if state != last {
			last, changed = state, time.Now()
		} else if time.Since(changed) > pinotPatience {
			err = fmt.Errorf("stuck for %v: %s", pinotPatience, state)
		}
		if err != nil {
			return fmt.Errorf("%w\n%s", err, p.Log())
		} else if done {
			return nil
		} else if !catalog.Pause(ctx, pinotPollEvery) {
			return ctx.Err()
		} else if time.Since(printed) > progressInterval {
			log.Printf("pinot: %s", state)
			printed = time.Now()
		}
	}
}

// call sends body as JSON, and gives the reply to read. Either may be nil.
func (p *pinotCluster) call(method, url string, body any, read func([]byte) error) error {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.Header.SetMethod(method)
	request.Header.SetContentType("application/json")
	request.SetRequestURI("http://" + url)
	if body != nil {
		if err := json.NewEncoder(request.BodyWriter()).Encode(body); err != nil {
			return err
		}
	}
	if err := p.http.DoTimeout(request, response, pinotPatience); err != nil {
		return fmt.Errorf("%s %s: %w", method, url, err)
	} else if response.StatusCode() != fasthttp.StatusOK {
		return fmt.Errorf("%s %s: status %d: %s", method, url, response.StatusCode(), response.Body())
	} else if read == nil {
		return nil
	}
	return read(response.Body())
}

func into(reply any) func([]byte) error {
	return func(body []byte) error {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		return decoder.Decode(reply)
	}
}

// pinotAnswer is the broker's reply to a query.
type pinotAnswer struct {
	ResultTable                                            struct{ Rows [][]any }
	Exceptions                                             []struct{ Message string }
	NumGroupsLimitReached                                  bool
	TotalDocs, NumDocsScanned, NumConsumingSegmentsQueried int64
}

// ask runs a query. Unless decode is set, a reply that is plainly sound is left unread, since
// reading it would take CPU from Pinot.
func (p *pinotCluster) ask(query, options string, decode bool) (a pinotAnswer, err error) {
	err = p.call(fasthttp.MethodPost, p.Address+"/query/sql", map[string]string{"sql": query, "queryOptions": options}, func(body []byte) error {
		if !decode && bytes.Contains(body, []byte(`"exceptions":[]`)) && bytes.Contains(body, []byte(`"numGroupsLimitReached":false`)) {
			return nil
		}
		return into(&a)(body)
	})
	if err == nil && len(a.Exceptions) > 0 {
		err = fmt.Errorf("%s: %s", query, a.Exceptions[0].Message)
	} else if err == nil && a.NumGroupsLimitReached {
		err = fmt.Errorf("%s: Pinot dropped groups at its limit", query)
	}
	return a, err
}
