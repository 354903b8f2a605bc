// Package tenancy says whose rows a caller may read.
//
// Invariants:
//   - Segments hand out rows only against an Access, and only a Scope can make one.
//   - The zero Scope and the zero Access allow nothing, so forgetting one fails closed.
package tenancy

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/vector"
)

// Scope is a verified identity: the admin, an API key with a role, or some tenants.
type Scope struct {
	role    Role
	key     string   // its name
	tenants []string // sorted, each once
	filters []Filter
	tables  []string // nil means any table
	queries []string // nil means any, and SQL too
}

// Admin returns the scope that reads every row and runs every statement.
func Admin() Scope { return Scope{role: Administers} }

// OfKey returns the scope of an API key.
func OfKey(name string, role Role) Scope { return Scope{role: role, key: name} }

// Filter keeps the rows in which a column has one of some values.
type Filter struct {
	Column string
	Values []string
}

// Claims are what a tenant's token says. A nil list of tables or of named queries limits nothing.
type Claims struct {
	Tenants, Tables, Queries []string
	Filters                  []Filter
}

// OfClaims returns the scope of a token.
func OfClaims(c Claims) Scope {
	return Scope{tenants: slices.Compact(slices.Sorted(slices.Values(c.Tenants))), tables: c.Tables, queries: c.Queries, filters: c.Filters}
}

// IsTenant reports whether s is of one tenant or several.
func (s Scope) IsTenant() bool { return len(s.tenants) > 0 }

// Filters returns those that a plan must apply to each table that is not shared.
func (s Scope) Filters() []Filter { return s.filters }

// IsAdmin reports whether s may do everything.
func (s Scope) IsAdmin() bool { return s.role == Administers }

// TenantID returns the first tenant's id, or "" if s has none.
func (s Scope) TenantID() string {
	if !s.IsTenant() {
		return ""
	}
	return s.tenants[0]
}

// String says who it is, for the log.
func (s Scope) String() string {
	switch {
	case s.key != "":
		return "key " + s.key
	case s.IsAdmin():
		return "the admin token"
	}
	return "tenant " + s.TenantID()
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
	case !s.IsTenant():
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

// AppendWire appends s in the form in which a broker passes it to a server.
func (s Scope) AppendWire(dst []byte) []byte {
	dst = appendList(appendList(vector.AppendString(dst, string(s.role)), s.tenants), s.tables)
	dst = binary.AppendUvarint(dst, uint64(len(s.filters)))
	for _, f := range s.filters {
		dst = appendList(vector.AppendString(dst, f.Column), f.Values)
	}
	return dst
}

func appendList(dst []byte, list []string) []byte {
	dst = binary.AppendUvarint(vector.AppendFlag(dst, list != nil), uint64(len(list)))
	for _, item := range list {
		dst = vector.AppendString(dst, item)
	}
	return dst
}

// DecodeScope reads what AppendWire wrote. The sender must have been authenticated.
func DecodeScope(d *vector.Decoder) Scope {
	s := Scope{role: Role(d.Str()), tenants: decodeList(d), tables: decodeList(d)}
	for range d.Count() {
		s.filters = append(s.filters, Filter{d.Str(), decodeList(d)})
	}
	return s
}

func decodeList(d *vector.Decoder) (list []string) {
	if d.Flag() {
		list = []string{}
	}
	for range d.Count() {
		list = append(list, d.Str())
	}
	return list
}
