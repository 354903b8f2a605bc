// Package tenancy says whose rows a caller may read.
//
// Invariants:
//   - Segments hand out rows only against an Access, and only a Scope can make one.
//   - The zero Scope and the zero Access allow nothing, so forgetting one fails closed.
package tenancy

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

// Scope is a verified identity: the admin, or one tenant.
type Scope struct {
	admin  bool
	tenant string
	tables []string // nil means any table
}

// Admin returns the scope that reads every row and runs every statement.
func Admin() Scope { return Scope{admin: true} }

// Tenant returns the scope of one tenant, limited to the named tables unless they are nil.
func Tenant(id string, tables []string) Scope { return Scope{tenant: id, tables: tables} }

// IsAdmin reports whether s is the admin's scope.
func (s Scope) IsAdmin() bool { return s.admin }

// TenantID returns the tenant's id, or "" for the admin.
func (s Scope) TenantID() string { return s.tenant }

// RequireAdmin returns an error, naming the action, unless s is the admin's scope.
func (s Scope) RequireAdmin(action string) error {
	if !s.admin {
		return errcode.Forbidden.Errorf("%s needs the admin token", action)
	}
	return nil
}

// Access returns the rows of t that s may read, or an error if it may not use t at all.
func (s Scope) Access(t *schema.Table) (Access, error) {
	if s.admin {
		return Access{table: t.ID, all: true}, nil
	}
	listed := s.tables == nil || slices.ContainsFunc(s.tables, func(name string) bool { return strings.EqualFold(name, t.Name) })
	switch {
	case s.tenant == "" || !listed || !t.Shared && t.Tenant == schema.NoColumn:
		return Access{}, errcode.Forbidden.Errorf("this token may not read table %q", t.Name)
	case t.Shared:
		return Access{table: t.ID, all: true}, nil
	case t.Columns[t.Tenant].Type == schema.Varchar:
		return Access{table: t.ID, one: true, tenant: vector.Value{Str: s.tenant}}, nil
	}
	// Only the canonical spelling counts, or the tenants "7" and "007" would share rows.
	id, err := strconv.ParseInt(s.tenant, 10, 64)
	var digits [20]byte
	canonical := err == nil && string(strconv.AppendInt(digits[:0], id, 10)) == s.tenant
	return Access{table: t.ID, one: canonical, tenant: vector.Value{Int: id}}, nil
}

// AppendWire appends s in the form in which a broker passes it to a server.
func (s Scope) AppendWire(dst []byte) []byte {
	dst = vector.AppendString(vector.AppendFlag(dst, s.admin), s.tenant)
	dst = binary.AppendUvarint(vector.AppendFlag(dst, s.tables != nil), uint64(len(s.tables)))
	for _, name := range s.tables {
		dst = vector.AppendString(dst, name)
	}
	return dst
}

// DecodeScope reads what AppendWire wrote. The sender must have been authenticated.
func DecodeScope(d *vector.Decoder) Scope {
	s := Scope{admin: d.Flag(), tenant: d.Str()}
	if d.Flag() {
		s.tables = []string{}
	}
	for range d.Count() {
		s.tables = append(s.tables, d.Str())
	}
	return s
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
