package auth

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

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

// mostValues bounds a token's tenants, and the values of all its filters.
const mostValues = 100

// readClaims checks those that make a scope.
func readClaims(claims map[string]any, tenantClaim string) (c tenancy.Claims, err error) {
	if c.Tenants, err = ids(claim(claims, tenantClaim), tenantClaim, mostValues); err != nil {
		return c, err
	} else if c.Tables, err = names(claims, "tables"); err != nil {
		return c, err
	} else if c.Queries, err = names(claims, "queries"); err != nil {
		return c, err
	}
	filters, isObject := claims["filters"].(map[string]any)
	if !isObject && claims["filters"] != nil {
		return c, errors.New(`"filters" must be like {"user_id": "u7"}`)
	}
	left := mostValues
	for _, column := range slices.Sorted(maps.Keys(filters)) {
		values, err := ids(filters[column], "filters."+column, left)
		if err != nil {
			return c, err
		}
		c.Filters, left = append(c.Filters, tenancy.Filter{Column: column, Values: values}), left-len(values)
	}
	return c, nil
}

// ids reads a string or a number, or a list of them.
func ids(value any, name string, most int) ([]string, error) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	if len(list) > most {
		return nil, fmt.Errorf("%s passes the limit of %d values", errcode.Quote(name), mostValues)
	}
	all := make([]string, len(list))
	for i, item := range list {
		switch id := item.(type) {
		case string:
			all[i] = id
		case json.Number:
			all[i] = id.String()
		}
	}
	if len(all) == 0 || slices.Contains(all, "") {
		return nil, fmt.Errorf("%s is missing or empty; it takes a string, a number or a list of them", errcode.Quote(name))
	}
	return all, nil
}

// names returns nil if there is no such claim.
func names(claims map[string]any, name string) ([]string, error) {
	if claims[name] == nil {
		return nil, nil
	}
	list, ok := claims[name].([]any)
	all := make([]string, len(list))
	for i := 0; ok && i < len(list); i++ {
		all[i], ok = list[i].(string)
	}
	if !ok {
		return nil, fmt.Errorf("%q must be a list of names", name)
	}
	return all, nil
}
