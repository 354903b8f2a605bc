package catalog

import (
	"context"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/tenancy"
)

// Key is an API key, of which only the hash is kept.
type Key struct {
	Name      string       `json:"name"`
	Role      tenancy.Role `json:"role"`
	SHA256    string       `json:"sha256"`
	CreatedAt int64        `json:"created_at"`
}

// Query returns the named query, in any case, or nil.
func (s *State) Query(name string) *schema.Query { return s.Queries[strings.ToLower(name)] }

// KeyWithHash returns the key that has a hash, if any has.
func (s *State) KeyWithHash(sha256 string) (Key, bool) {
	key, ok := s.keysByHash[sha256]
	return key, ok
}

// PutQuery stores a named query. Unless it may replace one, it reports false if the name is taken.
func (c *Catalog) PutQuery(ctx context.Context, q schema.Query, replace bool) (stored bool, _ error) {
	key := queriesPrefix + strings.ToLower(q.Name)
	if replace {
		return c.change(ctx, nil, put(key, q))
	}
	return c.change(ctx, []clientv3.Cmp{absent(key)}, put(key, q))
}

// PutKey stores a key, unless its name is taken.
func (c *Catalog) PutKey(ctx context.Context, k Key) (stored bool, _ error) {
	key := keysPrefix + strings.ToLower(k.Name)
	return c.change(ctx, []clientv3.Cmp{absent(key)}, put(key, k))
}

// DropQuery removes a named query, and reports whether there was one.
func (c *Catalog) DropQuery(ctx context.Context, name string) (bool, error) {
	return c.drop(ctx, queriesPrefix+strings.ToLower(name))
}

// DropKey revokes a key, and reports whether there was one.
func (c *Catalog) DropKey(ctx context.Context, name string) (bool, error) {
	return c.drop(ctx, keysPrefix+strings.ToLower(name))
}

func (c *Catalog) drop(ctx context.Context, key string) (bool, error) {
	return c.change(ctx, []clientv3.Cmp{present(key)}, clientv3.OpDelete(key))
}
