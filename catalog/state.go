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
	rootPrefix    = "/gamay/"
	clusterKey    = rootPrefix + "cluster"
	namesPrefix   = rootPrefix + "names/"
	tablesPrefix  = rootPrefix + "tables/"
	serversPrefix = rootPrefix + "servers/"
	uploadsPrefix = rootPrefix + "uploads/"
	leaderPrefix  = rootPrefix + "leader"
)

// The kinds of key below a table.
const (
	definitionKind = "definition"
	epochKind      = "epoch"
	ownerKind      = "owner"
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
	Uploads  map[string]bool

	byName   map[string]*Table
	outdated chan struct{}
}

// Table is the state of one table. It is replaced whenever any part changes.
type Table struct {
	Spec *schema.Table
	// Epoch rises with each change that spans shards. Answers from unequal epochs must not be merged.
	Epoch   int64
	Owners  map[int]Owner
	Imports map[string]Import
	// Revision is no later than the last change, and no earlier than that of any run.
	Revision int64

	runs        map[string]Run
	start       Offsets
	checkpoints map[int]Checkpoint
}

// Owner is the server that a shard is assigned to.
type Owner struct {
	Server   string
	Revision int64
	// First says that the shard has had no other owner.
	First bool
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
	return &draft{&State{Tables: cloned(from.Tables), Servers: cloned(from.Servers), Uploads: cloned(from.Uploads)}, map[string]bool{}}
}

func (d *draft) table(id string) *Table {
	if !d.copied[id] {
		t := *cmp.Or(d.Tables[id], &Table{})
		t.Owners, t.Imports, t.runs, t.checkpoints = cloned(t.Owners), cloned(t.Imports), cloned(t.runs), cloned(t.checkpoints)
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

// apply records one key's new value. A version of 0 means that it was deleted.
func (d *draft) apply(kv *mvccpb.KeyValue) (err error) {
	key := string(kv.Key)
	if id, ok := strings.CutPrefix(key, serversPrefix); ok {
		err = store(d.Servers, id, kv, Server{ID: id})
	} else if attempt, ok := strings.CutPrefix(key, uploadsPrefix); ok {
		if d.Uploads[attempt] = true; kv.Version == 0 {
			delete(d.Uploads, attempt)
		}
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
		t.start = def.Start
		t.Spec, err = schema.NewTable(def.Definition)
	case epochKind:
		t.Epoch = kv.ModRevision
	case ownerKind:
		t.Owners[shard] = Owner{string(kv.Value), kv.ModRevision, kv.Version == 1}
	case checkpointKind:
		err = store(t.checkpoints, shard, kv, Checkpoint{Sequence: kv.Version})
	case segmentKind, mergedKind:
		err = t.applyRun(kind+"/"+name, kind == mergedKind, kv)
	case importKind:
		err = store(t.Imports, name, kv, Import{ID: name})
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
	maps.DeleteFunc(d.Tables, func(_ string, t *Table) bool { return t.Spec == nil })
	d.Revision, d.outdated, d.byName = revision, make(chan struct{}), make(map[string]*Table, len(d.Tables))
	for _, t := range d.Tables {
		d.byName[strings.ToLower(t.Spec.Name)] = t
	}
	return d.State
}
