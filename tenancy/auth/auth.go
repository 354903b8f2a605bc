// Package auth turns tokens into Scopes, and mints tenant tokens.
//
// Invariants:
//   - A tenant token is a JWT with a tenant and an expiry. Anything less is refused.
//   - HS256 is checked only against the secrets, and public-key algorithms only against the provider's keys.
//   - No JWT yields the admin's scope, whatever it claims.
//   - A cached token is still refused once it has expired, and a key as soon as the catalog has dropped it.
package auth

import (
	"context"
	"crypto/subtle"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"

	"github.com/gamaydb/gamay/catalog"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/tenancy"
)

const cacheBytes = 64 << 20

// Settings are the flags that say whose tokens count.
type Settings struct {
	AdminToken     string `placeholder:"SECRET" help:"The token that may do everything."`
	JWTSecret      string `name:"jwt-secret" placeholder:"SECRET" help:"The key that signs tenant tokens (HS256)."`
	JWTOtherSecret string `name:"jwt-other-secret" placeholder:"SECRET" help:"A key that is accepted too, while the secret is being changed."`
	JWKSURL        string `name:"jwks-url" placeholder:"URL" help:"The public keys of an identity provider whose tokens are accepted."`
	JWTIssuer      string `name:"jwt-issuer" placeholder:"NAME" help:"What the provider's tokens must have as iss."`
	JWTAudience    string `name:"jwt-audience" placeholder:"NAME" help:"What the provider's tokens must have in aud."`
	TenantClaim    string `default:"tenant" placeholder:"NAME" help:"Where the provider's tokens have the tenant. Dots lead into objects."`
}

// Authority checks and issues tokens. It is safe for concurrent use.
type Authority struct {
	adminToken []byte
	secret     []byte
	own        *issuer
	provider   *issuer // or nil
	state      func() *catalog.State
	verified   *otter.Cache[string, verified]
}

type verified struct {
	scope tenancy.Scope
	until time.Time
}

// New returns an Authority that finds API keys in the catalog. It follows a provider's keys until ctx ends.
func New(ctx context.Context, s Settings, state func() *catalog.State) (*Authority, error) {
	if s.AdminToken == "" || s.JWTSecret == "" {
		return nil, errors.New("both GAMAY_ADMIN_TOKEN and GAMAY_JWT_SECRET must be set")
	}
	secrets := jwt.VerificationKeySet{Keys: []jwt.VerificationKey{[]byte(s.JWTSecret)}}
	if s.JWTOtherSecret != "" {
		secrets.Keys = append(secrets.Keys, []byte(s.JWTOtherSecret))
	}
	provider, err := newProvider(ctx, s)
	if err != nil {
		return nil, err
	}
	return &Authority{
		adminToken: []byte(s.AdminToken), secret: []byte(s.JWTSecret), provider: provider, state: state,
		own: &issuer{newParser([]string{"HS256"}), func(*jwt.Token) (any, error) { return secrets, nil }, "tenant"},
		verified: otter.Must(&otter.Options[string, verified]{
			MaximumWeight: cacheBytes,
			Weigher:       func(token string, _ verified) uint32 { return uint32(4*len(token) + 256) },
		}),
	}, nil
}

// Verify returns the scope of a token. It does not keep the token's bytes.
func (a *Authority) Verify(token string, now time.Time) (tenancy.Scope, error) {
	if known, ok := a.verified.GetIfPresent(token); ok && now.Before(known.until) {
		return known.scope, nil
	}
	if subtle.ConstantTimeCompare([]byte(token), a.adminToken) == 1 {
		return tenancy.Admin(), nil
	} else if isKey(token) {
		return a.verifyKey(token)
	}
	token = strings.Clone(token)
	by, claims := a.own, jwt.MapClaims{}
	if a.provider != nil {
		if unchecked, _, err := by.parser.ParseUnverified(token, jwt.MapClaims{}); err == nil && unchecked.Method != jwt.SigningMethodHS256 {
			by = a.provider
		}
	}
	if _, err := by.parser.ParseWithClaims(token, claims, by.keys); errors.Is(err, keyfunc.ErrKeyfunc) {
		return tenancy.Scope{}, errcode.Unauthenticated.Errorf("the token was signed with no key that the identity provider is known to have")
	} else if err != nil {
		return tenancy.Scope{}, errcode.Unauthenticated.Errorf("the token is neither the admin token nor a valid tenant token: %w", err)
	}
	checked, err := readClaims(claims, by.tenantClaim)
	if err != nil {
		return tenancy.Scope{}, errcode.Unauthenticated.Errorf("the token's claim %w", err)
	}
	scope := tenancy.OfClaims(checked)
	if expires, _ := claims.GetExpirationTime(); expires != nil {
		a.verified.Set(token, verified{scope, now.Add(min(expires.Sub(now), keysInterval))})
	}
	return scope, nil
}

// Mint returns a tenant token with some claims, whose numbers are json.Numbers, and when it expires.
func (a *Authority) Mint(claims map[string]any, lifetime time.Duration) (token string, expires time.Time, err error) {
	for name := range claims {
		if !slices.Contains([]string{"tenant", "tables", "queries", "filters"}, name) { // a misspelt limit must not yield a token without it
			return "", expires, errcode.BadRequest.Errorf("unknown field %s; a token takes tenant, ttl, tables, queries and filters", errcode.Quote(name))
		}
	}
	if _, err := readClaims(claims, "tenant"); err != nil {
		return "", expires, errcode.BadRequest.Errorf("%w", err)
	}
	// Expiry has a resolution of seconds, and a token must not be born expired.
	expires = time.Now().Add(lifetime + time.Second - 1).Truncate(time.Second)
	claims["exp"] = expires.Unix()
	token, err = jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims(claims)).SignedString(a.secret)
	return token, expires, err
}
