package tenancy

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/errcode"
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
