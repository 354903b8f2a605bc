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

// Role is what an API key may do. These names are stored.
type Role string

// The roles. A tenant has none.
const (
	Administers Role = "admin"
	Reads       Role = "read" // every tenant's rows, but no system view
	Writes      Role = "write"
	Mints       Role = "mint"
)

// ParseRole reads a role's name, in any case.
func ParseRole(name string) (Role, error) {
	role := Role(strings.ToLower(name))
	if !slices.Contains([]Role{Administers, Reads, Writes, Mints}, role) {
		return "", errcode.BadRequest.Errorf("a role is admin, read, write or mint, not %s", errcode.Quote(name))
	}
	return role, nil
}

// Scope is a verified identity: the admin, an API key with a role, or one tenant.
type Scope struct {
	role    Role
	key     string // its name
	tenant  string
	tables  []string // nil means any table
	queries []string // nil means any, and SQL too
}

// Admin returns the scope that reads every row and runs every statement.
func Admin() Scope { return Scope{role: Administers} }

// OfKey returns the scope of an API key.
func OfKey(name string, role Role) Scope { return Scope{role: role, key: name} }

// Tenant returns the scope of one tenant, limited to the named tables unless they are nil.
func Tenant(id string, tables []string) Scope { return Scope{tenant: id, tables: tables} }

// OnlyQueries limits a scope to some named queries, unless they are nil.
func (s Scope) OnlyQueries(names []string) Scope {
	s.queries = names
	return s
}

// IsAdmin reports whether s may do everything.
func (s Scope) IsAdmin() bool { return s.role == Administers }

// TenantID returns the tenant's id, or "" if s is not a tenant's.
func (s Scope) TenantID() string { return s.tenant }

// String says who it is, for the log.
func (s Scope) String() string {
	switch {
	case s.key != "":
		return "key " + s.key
	case s.IsAdmin():
		return "the admin token"
	}
	return "tenant " + s.tenant
}

// Require returns an error, naming the action, unless s has the role or is an admin's.
func (s Scope) Require(role Role, action string) error {
	if s.role != role && !s.IsAdmin() {
		return errcode.Forbidden.Errorf("%s needs the admin token, or a key with the role %s", action, role)
	}
	return nil
}

// RequireQuery returns an error unless s may run the named query, or SQL if the name is empty.
func (s Scope) RequireQuery(name string) error {
	switch {
	case s.tenant == "":
		return s.Require(Reads, "a query")
	case s.queries == nil || name != "" && allows(s.queries, name):
		return nil
	case name == "":
		return errcode.Forbidden.Errorf(`the token's "queries" claim limits it to named queries, so it may not run SQL`)
	}
	return errcode.Forbidden.Errorf(`the token's "queries" claim does not list %s`, errcode.Quote(name))
}

func allows(names []string, wanted string) bool {
	return names == nil || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
}

// Access returns the rows of t that s may read, or an error if it may not use t at all.
func (s Scope) Access(t *schema.Table) (Access, error) {
	if s.IsAdmin() || s.role == Reads && !t.IsSystem() {
		return Access{table: t.ID, all: true}, nil
	}
	switch {
	case s.tenant == "" || !allows(s.tables, t.Name) || !t.Shared && t.Tenant == schema.NoColumn:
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
	dst = vector.AppendString(vector.AppendString(dst, string(s.role)), s.tenant)
	dst = binary.AppendUvarint(vector.AppendFlag(dst, s.tables != nil), uint64(len(s.tables)))
	for _, name := range s.tables {
		dst = vector.AppendString(dst, name)
	}
	return dst
}

// DecodeScope reads what AppendWire wrote. The sender must have been authenticated.
func DecodeScope(d *vector.Decoder) Scope {
	s := Scope{role: Role(d.Str()), tenant: d.Str()}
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
