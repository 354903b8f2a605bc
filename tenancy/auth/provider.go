package auth

import (
	"context"
	"errors"
	"net"
	"net/url"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"
)

const (
	// keysInterval is how often a provider's keys are fetched, and how long a token that they signed counts as checked.
	keysInterval = 5 * time.Minute
	// A token that names an unknown key has them fetched at once, but no more often than this.
	soonestRefetch = 10 * time.Second
	fetchTimeout   = 5 * time.Second
)

// issuer is someone whose JWTs are accepted.
type issuer struct {
	parser      *jwt.Parser
	keys        jwt.Keyfunc
	tenantClaim string
}

func newParser(methods []string, options ...jwt.ParserOption) *jwt.Parser {
	return jwt.NewParser(append(options, jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithJSONNumber())...)
}

// newProvider returns nil if none is configured. One that is down only fails its tokens.
func newProvider(ctx context.Context, s Settings) (*issuer, error) {
	if s.JWKSURL+s.JWTIssuer+s.JWTAudience == "" {
		return nil, nil
	} else if s.JWKSURL == "" || s.JWTIssuer == "" || s.JWTAudience == "" {
		return nil, errors.New("--jwks-url, --jwt-issuer and --jwt-audience go together, as a provider signs tokens for other services too")
	}
	u, err := url.Parse(s.JWKSURL)
	if err != nil || u.Scheme != "https" && (u.Scheme != "http" || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()) {
		return nil, errors.New("--jwks-url must start with https://, unless it is on loopback")
	}
	// The longest wait bounds the fetch too. A wait for the limiter that would pass it fails at once.
	keys, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{s.JWKSURL}, keyfunc.Override{HTTPTimeout: fetchTimeout,
		RefreshInterval: keysInterval, RefreshUnknownKID: rate.NewLimiter(rate.Every(soonestRefetch), 1), RateLimitWaitMax: fetchTimeout})
	if err != nil {
		return nil, err
	}
	public := []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
	return &issuer{newParser(public, jwt.WithIssuer(s.JWTIssuer), jwt.WithAudience(s.JWTAudience)), keys.Keyfunc, s.TenantClaim}, nil
}
