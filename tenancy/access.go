package tenancy

import (
	"slices"
	"strconv"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Check returns an error if s may not use t at all.
func (s Scope) Check(t *schema.Table) error {
	switch {
	case s.IsAdmin() || s.role == Reads && !t.IsSystem():
		return nil
	case !s.IsTenant() || !allows(s.tables, t.Name) || !t.Shared && t.Tenant == schema.NoColumn:
		return errcode.Forbidden.Errorf("this token may not read table %q", t.Name)
	}
	for i := 0; i < len(s.filters) && !t.Shared; i++ {
		if at := t.Position(s.filters[i].Column); at == schema.NoColumn || t.Columns[at].Type != schema.Varchar && !t.Columns[at].Type.IsInteger() {
			return errcode.Forbidden.Errorf("this token is limited by %s, and table %q has no such text or integer column", errcode.Quote(s.filters[i].Column), t.Name)
		}
	}
	return nil
}

// Sees reports whether s may know of a column of a table that it may use.
func (s Scope) Sees(t *schema.Table, position int) bool {
	return !s.IsTenant() || !slices.Contains(t.HiddenColumns, position)
}

// AppendAccess appends the parts of t that s may read, which do not overlap. Its Filters apply besides.
func (s Scope) AppendAccess(dst []Access, t *schema.Table) ([]Access, error) {
	if err := s.Check(t); err != nil {
		return dst, err
	} else if !s.IsTenant() || t.Shared {
		return append(dst, Access{table: t.ID, all: true}), nil
	}
	for _, id := range s.tenants {
		a := Access{table: t.ID, one: true, tenant: vector.Value{Str: id}}
		if t.Columns[t.Tenant].Type != schema.Varchar {
			a.tenant = vector.Value{}
			a.tenant.Int, a.one = Integer(id)
		}
		dst = append(dst, a)
	}
	return dst, nil
}

// Integer reads an id. Only the canonical spelling counts, or the tenants "7" and "007" would share rows.
func Integer(id string) (int64, bool) {
	n, err := strconv.ParseInt(id, 10, 64)
	var digits [20]byte
	return n, err == nil && string(strconv.AppendInt(digits[:0], n, 10)) == id
}

// Access is permission to read all rows of one table, one tenant's, or none.
type Access struct {
	table    string
	all, one bool
	tenant   vector.Value
}

// All reports whether every row of t may be read.
func (a *Access) All(t *schema.Table) bool { return a.all && a.table == t.ID }

// Tenant returns the one tenant of t whose rows may be read, if that is what a allows.
func (a *Access) Tenant(t *schema.Table) (vector.Value, bool) {
	return a.tenant, a.one && a.table == t.ID
}

// Narrow limits access to all rows to those of one tenant. Any other Access stays as it is.
func (a *Access) Narrow(tenant vector.Value) {
	if a.all {
		a.all, a.one, a.tenant = false, !tenant.Null, tenant
	}
}
