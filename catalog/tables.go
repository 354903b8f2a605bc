package catalog

import (
	"context"
	"strconv"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
)

func nameKey(name string) string { return namesPrefix + strings.ToLower(name) }

// CreateTable stores a table with a server for each shard, unless its name is taken.
// Either way State has a table of that name when it returns.
func (c *Catalog) CreateTable(ctx context.Context, def Definition, owners []string) (created bool, err error) {
	ops := []clientv3.Op{
		clientv3.OpPut(nameKey(def.Name), def.ID),
		put(tableKey(def.ID, definitionKind), def),
		clientv3.OpPut(tableKey(def.ID, epochKind), ""),
	}
	for shard, server := range owners {
		ops = append(ops, clientv3.OpPut(tableKey(def.ID, ownerKind, strconv.Itoa(shard)), server))
	}
	reply, err := c.transact(ctx, []clientv3.Cmp{absent(nameKey(def.Name))}, ops, clientv3.OpGet(nameKey(def.Name)))
	if err != nil {
		return false, err
	}
	if !reply.Succeeded {
		return false, c.Await(ctx, reply.Responses[0].GetResponseRange().Kvs[0].ModRevision)
	}
	return true, c.Await(ctx, reply.Header.Revision)
}

// Find returns the named table or nil. Unlike State, it knows of a table that another broker
// has only just created.
func (c *Catalog) Find(ctx context.Context, name string) (*Table, error) {
	reply, err := c.transact(ctx, nil, []clientv3.Op{clientv3.OpGet(nameKey(name))})
	if err != nil {
		return nil, err
	}
	found := reply.Responses[0].GetResponseRange().Kvs
	if len(found) == 0 {
		return nil, nil
	}
	err = c.Await(ctx, found[0].ModRevision)
	return c.State().Named(name), err
}

// DropTable removes a table, if it is still there. The collector deletes its files.
func (c *Catalog) DropTable(ctx context.Context, t *Table) error {
	reply, err := c.transact(ctx, []clientv3.Cmp{present(tableKey(t.Spec.ID, epochKind))}, []clientv3.Op{
		clientv3.OpDelete(nameKey(t.Spec.Name)),
		clientv3.OpDelete(tableKey(t.Spec.ID), clientv3.WithPrefix()),
	})
	if err != nil || !reply.Succeeded {
		return err
	}
	return c.Await(ctx, reply.Header.Revision)
}
