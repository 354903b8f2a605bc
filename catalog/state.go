package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/gamaydb/gamay/schema"
)

const (
	rootPrefix      = "/gamay/"
	clusterKey      = rootPrefix + "cluster"
	touchKey        = rootPrefix + "touch"
	namesPrefix     = rootPrefix + "names/"
	idsPrefix       = rootPrefix + "ids/"
	restoringPrefix = rootPrefix + "restoring/"
	drainingPrefix  = rootPrefix + "draining/"
	tablesPrefix    = rootPrefix + "tables/"
	queriesPrefix   = rootPrefix + "queries/"
	keysPrefix      = rootPrefix + "keys/"
	serversPrefix   = rootPrefix + "servers/"
	uploadsPrefix   = rootPrefix + "uploads/"
	leaderPrefix    = rootPrefix + "leader"
)

// The kinds of key below a table.
const (
	definitionKind = "definition"
	epochKind      = "epoch"
	placementKind  = "placement"
	pausedKind     = "paused"
	checkpointKind = "checkpoint"
	segmentKind    = "segment"
	mergedKind     = "merged"
	importKind     = "import"
)

func tableKey(id string, parts ...string) string {
	return tablesPrefix + id + "/" + strings.Join(parts, "/")
}

// State is the catalog at one revision.
type State struct {
	Revision int64
	Tables   map[string]*Table // by id
	Servers  map[string]Server
	Draining map[string]bool // by server
	Uploads  map[string]bool
	// Queries and Keys are by name in lower case.
	Queries map[string]*schema.Query
	Keys    map[string]Key

	keysByHash map[string]Key
	staged     map[string]*Table // those that are being restored, and have no definition yet
	byName     map[string]*Table
	outdated   chan struct{}
}

// Table is the state of one table. It is replaced whenever any part changes.
type Table struct {
	Spec *schema.Table
	// Epoch rises with each change that spans shards. Answers from unequal epochs must not be merged.
	Epoch     int64
	Placement Placement
	Imports   map[string]Import
	// Revision is no later than the last change, and no earlier than that of any key.
	Revision int64
	// Created and Defined are the revisions of the first and the latest definition, and Placed of the placement.
	Created, Defined, Placed int64
	// Paused is the revision at which consumption was paused, or 0 if it goes on.
	Paused int64

	runs        map[string]Run
	start       Offsets
	checkpoints map[int]Checkpoint
}

// Outdated is closed once there is a newer State.
func (s *State) Outdated() <-chan struct{} { return s.outdated }

// Named returns the table with the given name, in any case, or nil.
func (s *State) Named(name string) *Table { return s.byName[strings.ToLower(name)] }

// Sorted returns the tables in order of name.
func (s *State) Sorted() []*Table {
	return slices.SortedFunc(maps.Values(s.Tables), func(a, b *Table) int { return cmp.Compare(a.Spec.Name, b.Spec.Name) })
}

// Checkpoint returns where a shard's consumption resumes.
func (t *Table) Checkpoint(shard int) Checkpoint {
	if c, ok := t.checkpoints[shard]; ok {
		return c
	}
	return Checkpoint{Offsets: t.start}
}

// AtRest reports whether a shard has been paused and then sealed, so that its segments are all of it.
func (t *Table) AtRest(shard int) bool {
	c := t.Checkpoint(shard)
	return t.Paused > 0 && c.AtRest && c.revision > t.Paused
}

// TopicID returns the id of the topic that the table has been reading, or "".
func (t *Table) TopicID() (id string) {
	for shard := range t.Spec.Shards {
		id = cmp.Or(id, t.Checkpoint(shard).TopicID)
	}
	return id
}

// Lead returns the server that seals and merges a shard: the first live one that keeps it.
// Should two take themselves for it, work is wasted and nothing else.
func (s *State) Lead(t *Table, shard int) string {
	for _, r := range t.Placement[shard] {
		if _, live := s.Servers[r.Server]; live {
			return r.Server
		}
	}
	return ""
}

// IsCommitted reports whether one of Files is part of the table.
func (t *Table) IsCommitted(s Segment) bool {
	return s.Import == "" || t.Imports[s.Import].Attempt == s.Attempt
}

func cloned[K comparable, V any](m map[K]V) map[K]V {
	clone := make(map[K]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// draft is a State being made from another. Tables are copied when they are first changed.
type draft struct {
	*State
	copied map[string]bool
}

func newDraft(from *State) *draft {
	s := &State{Tables: cloned(from.Tables), Servers: cloned(from.Servers), Draining: cloned(from.Draining), Uploads: cloned(from.Uploads),
		Queries: cloned(from.Queries), Keys: cloned(from.Keys)}
	maps.Copy(s.Tables, from.staged)
	return &draft{s, map[string]bool{}}
}

func (d *draft) table(id string) *Table {
	if !d.copied[id] {
		t := *cmp.Or(d.Tables[id], &Table{})
		t.Imports, t.runs, t.checkpoints = cloned(t.Imports), cloned(t.runs), cloned(t.checkpoints)
		d.Tables[id], d.copied[id] = &t, true
	}
	return d.Tables[id]
}

// store decodes a record into m, or removes it if it was deleted.
func store[K comparable, V any](m map[K]V, key K, kv *mvccpb.KeyValue, record V) error {
	if kv.Version == 0 {
		delete(m, key)
		return nil
	}
	err := json.Unmarshal(kv.Value, &record)
	m[key] = record
	return err
}

func mark(set map[string]bool, key string, kv *mvccpb.KeyValue) {
	if set[key] = true; kv.Version == 0 {
		delete(set, key)
	}
}

// apply records one key's new value. A version of 0 means that it was deleted.
func (d *draft) apply(kv *mvccpb.KeyValue) (err error) {
	key := string(kv.Key)
	if id, ok := strings.CutPrefix(key, serversPrefix); ok {
		err = store(d.Servers, id, kv, Server{ID: id})
	} else if name, ok := strings.CutPrefix(key, queriesPrefix); ok {
		err = store(d.Queries, name, kv, &schema.Query{})
	} else if name, ok := strings.CutPrefix(key, keysPrefix); ok {
		err = store(d.Keys, name, kv, Key{})
	} else if attempt, ok := strings.CutPrefix(key, uploadsPrefix); ok {
		mark(d.Uploads, attempt, kv)
	} else if id, ok := strings.CutPrefix(key, drainingPrefix); ok {
		mark(d.Draining, id, kv)
	} else if path, ok := strings.CutPrefix(key, tablesPrefix); ok {
		id, path, _ := strings.Cut(path, "/")
		kind, name, _ := strings.Cut(path, "/")
		err = d.table(id).apply(kind, name, kv)
	}
	if err != nil {
		return fmt.Errorf("catalog key %s: %w", key, err)
	}
	return nil
}

func (t *Table) apply(kind, name string, kv *mvccpb.KeyValue) (err error) {
	shard, _ := strconv.Atoi(name)
	t.Revision = max(t.Revision, kv.ModRevision)
	switch kind {
	case definitionKind:
		var def Definition
		if t.Spec = nil; kv.Version == 0 {
			return nil
		} else if err = json.Unmarshal(kv.Value, &def); err != nil {
			return err
		}
		t.start, t.Created, t.Defined = def.Start, kv.CreateRevision, kv.ModRevision
		t.Spec, err = schema.NewTable(def.Definition)
	case epochKind:
		t.Epoch = kv.ModRevision
	case placementKind:
		if t.Placement, t.Placed = nil, kv.ModRevision; kv.Version > 0 {
			err = json.Unmarshal(kv.Value, &t.Placement)
		}
	case pausedKind:
		t.Paused = kv.ModRevision * min(kv.Version, 1)
	case checkpointKind:
		err = store(t.checkpoints, shard, kv, Checkpoint{Sequence: kv.Version, revision: kv.ModRevision})
	case segmentKind, mergedKind:
		err = t.applyRun(kind+"/"+name, kind == mergedKind, kv)
	case importKind:
		err = store(t.Imports, name, kv, Import{})
	}
	return err
}

func (t *Table) applyRun(key string, merged bool, kv *mvccpb.KeyValue) error {
	if delete(t.runs, key); kv.Version == 0 {
		return nil
	}
	var segments []Segment
	if err := json.Unmarshal(kv.Value, &segments); err != nil || len(segments) == 0 {
		return cmp.Or(err, errors.New("it lists no segment"))
	}
	t.runs[key] = NewRun(key, merged, segments)
	return nil
}

func (d *draft) finish(revision int64) *State {
	d.Revision, d.outdated = revision, make(chan struct{})
	d.byName, d.staged = make(map[string]*Table, len(d.Tables)), map[string]*Table{}
	d.keysByHash = make(map[string]Key, len(d.Keys))
	for _, key := range d.Keys {
		d.keysByHash[key.SHA256] = key
	}
	for id, t := range d.Tables {
		if t.Spec != nil {
			d.byName[strings.ToLower(t.Spec.Name)] = t
			continue
		}
		if delete(d.Tables, id); len(t.runs)+len(t.Imports) > 0 || t.Paused > 0 {
			d.staged[id] = t
		}
	}
	return d.State
}
