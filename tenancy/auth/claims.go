package auth

import (
	"encoding/json"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/tenancy"
)

// claim returns the one with that very name, which may be a URL, or else follows the dots into objects.
func claim(claims map[string]any, path string) any {
	if value, ok := claims[path]; ok {
		return value
	}
	first, rest, _ := strings.Cut(path, ".")
	if inner, ok := claims[first].(map[string]any); ok {
		return claim(inner, rest)
	}
	return nil
}

func scopeOf(claims jwt.MapClaims, tenantClaim string) (tenancy.Scope, error) {
	var tenant string
	switch value := claim(claims, tenantClaim).(type) {
	case string:
		tenant = value
	case json.Number:
		tenant = value.String()
	}
	if tenant == "" {
		return tenancy.Scope{}, errcode.Unauthenticated.Errorf("the token's %q claim must be a string or a number, and not empty", tenantClaim)
	}
	tables, err := names(claims, "tables")
	if err != nil {
		return tenancy.Scope{}, err
	}
	queries, err := names(claims, "queries")
	if err != nil {
		return tenancy.Scope{}, err
	}
	return tenancy.Tenant(tenant, tables).OnlyQueries(queries), nil
}

// names returns nil if there is no such claim.
func names(claims jwt.MapClaims, name string) ([]string, error) {
	if claims[name] == nil {
		return nil, nil
	}
	list, ok := claims[name].([]any)
	all := make([]string, len(list))
	for i := 0; ok && i < len(list); i++ {
		all[i], ok = list[i].(string)
	}
	if !ok {
		return nil, errcode.Unauthenticated.Errorf("the token's %q claim must be a list of names", name)
	}
	return all, nil
}
