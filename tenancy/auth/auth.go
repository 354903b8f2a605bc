// Package auth turns tokens into Scopes, and mints tenant tokens.
//
// Invariants:
//   - A tenant token is an HS256 JWT with a tenant and an expiry. Anything less is refused.
//   - No JWT yields the admin's scope, whatever it claims.
//   - A cached token is still refused once it has expired.
package auth

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/tenancy"
)

const cacheBytes = 64 << 20

// Authority checks and issues tokens. It is safe for concurrent use.
type Authority struct {
	adminToken []byte
	secret     []byte
	parser     *jwt.Parser
	verified   *otter.Cache[string, verified]
}

type verified struct {
	scope   tenancy.Scope
	expires time.Time
}

// New returns an Authority with the given secrets.
func New(adminToken, jwtSecret string) (*Authority, error) {
	if adminToken == "" || jwtSecret == "" {
		return nil, errors.New("both GAMAY_ADMIN_TOKEN and GAMAY_JWT_SECRET must be set")
	}
	return &Authority{
		adminToken: []byte(adminToken), secret: []byte(jwtSecret),
		parser: jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired(), jwt.WithJSONNumber()),
		verified: otter.Must(&otter.Options[string, verified]{
			MaximumWeight: cacheBytes,
			Weigher:       func(token string, _ verified) uint32 { return uint32(2*len(token) + 128) },
		}),
	}, nil
}

// Verify returns the scope of a token. It does not keep the token's bytes.
func (a *Authority) Verify(token string, now time.Time) (tenancy.Scope, error) {
	if known, ok := a.verified.GetIfPresent(token); ok && now.Before(known.expires) {
		return known.scope, nil
	}
	if subtle.ConstantTimeCompare([]byte(token), a.adminToken) == 1 {
		return tenancy.Admin(), nil
	}
	claims := jwt.MapClaims{}
	if _, err := a.parser.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return a.secret, nil }); err != nil {
		return tenancy.Scope{}, errcode.Unauthenticated.Errorf("the token is neither the admin token nor a valid tenant token: %w", err)
	}
	scope, err := scopeOf(claims)
	if expires, _ := claims.GetExpirationTime(); err == nil && expires != nil {
		a.verified.Set(strings.Clone(token), verified{scope, expires.Time})
	}
	return scope, err
}

func scopeOf(claims jwt.MapClaims) (tenancy.Scope, error) {
	var tenant string
	switch claim := claims["tenant"].(type) {
	case string:
		tenant = claim
	case json.Number:
		tenant = claim.String()
	}
	if tenant == "" {
		return tenancy.Scope{}, errcode.Unauthenticated.Errorf(`the token's "tenant" claim must be a string or a number, and not empty`)
	}
	if claims["queries"] != nil {
		return tenancy.Scope{}, errcode.Forbidden.Errorf(`the token's "queries" claim limits it to named queries, so it may not run SQL`)
	}
	if claims["tables"] == nil {
		return tenancy.Tenant(tenant, nil), nil
	}
	list, ok := claims["tables"].([]any)
	tables := make([]string, len(list))
	for i := 0; ok && i < len(list); i++ {
		tables[i], ok = list[i].(string)
	}
	if !ok {
		return tenancy.Scope{}, errcode.Unauthenticated.Errorf(`the token's "tables" claim must be a list of names`)
	}
	return tenancy.Tenant(tenant, tables), nil
}

// Grant is what a new token allows. A nil list limits nothing.
type Grant struct {
	Tenant          string
	Lifetime        time.Duration
	Tables, Queries []string
}

// Mint returns a tenant token and when it expires.
func (a *Authority) Mint(g Grant) (token string, expires time.Time, err error) {
	if g.Tenant == "" {
		return "", expires, errcode.BadRequest.Errorf(`"tenant" is missing or empty`)
	}
	// Expiry has a resolution of seconds, and a token must not be born expired.
	expires = time.Now().Add(g.Lifetime + time.Second - 1).Truncate(time.Second)
	claims := jwt.MapClaims{"tenant": g.Tenant, "exp": expires.Unix()}
	if g.Tables != nil {
		claims["tables"] = g.Tables
	}
	if g.Queries != nil {
		claims["queries"] = g.Queries
	}
	token, err = jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(a.secret)
	return token, expires, err
}
