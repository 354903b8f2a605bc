package api_test

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/node/standalone"
)

func sumAs(t *testing.T, bed *testbed.Bed, authorization string) string {
	_, got := send(t, bed, "POST /v1/query", `{"sql": "SELECT SUM(n) FROM t"}`, "Authorization", authorization)
	return got
}

func TestAProvidersTokens(t *testing.T) {
	keyOf := func(id string) ed25519.PrivateKey {
		return ed25519.NewKeyFromSeed([]byte(strings.Repeat(id, ed25519.SeedSize)))
	}
	var current atomic.Value
	current.Store("1")
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		id := current.Load().(string)
		fmt.Fprintf(w, `{"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": "%s", "x": "%s"}]}`, id, base64.RawURLEncoding.EncodeToString(keyOf(id).Public().(ed25519.PublicKey)))
	}))
	defer provider.Close()
	bed := withTable(t)
	bed.Stop()
	bed.Config.JWKSURL, bed.Config.TenantClaim = provider.URL, "org.id"
	if _, err := standalone.Start(t.Context(), bed.Config); err == nil || !strings.Contains(err.Error(), "go together") {
		t.Fatalf("without an issuer and an audience: %v", err)
	}
	bed.Config.JWTIssuer, bed.Config.JWTAudience = "https://id.example", "gamay"
	bed.Start()

	issue := func(method jwt.SigningMethod, id string, key any, changes jwt.MapClaims) string {
		claims := jwt.MapClaims{"iss": "https://id.example", "aud": []string{"other", "gamay"}, "exp": time.Now().Unix() + 3600, "org": map[string]any{"id": "b"}}
		maps.Copy(claims, changes)
		token := jwt.NewWithClaims(method, claims)
		token.Header["kid"] = id
		text, err := token.SignedString(key)
		testbed.Must(t, err)
		return "Bearer " + text
	}
	valid := func(changes jwt.MapClaims) string { return issue(jwt.SigningMethodEdDSA, "1", keyOf("1"), changes) }
	for name, c := range map[string]struct{ authorization, want string }{
		"valid":                  {valid(nil), `"rows":[[2]]`},
		"has a claim of tenant":  {valid(jwt.MapClaims{"tenant": "a"}), `"rows":[[2]]`},
		"minted by Gamay":        {"Bearer " + bed.Tenant("a").Token, `"rows":[[1]]`},
		"lists no table":         {valid(jwt.MapClaims{"tables": []string{}}), "403 "},
		"no tenant":              {valid(jwt.MapClaims{"org": "b", "tenant": "a"}), "401 "},
		"another issuer":         {valid(jwt.MapClaims{"iss": "https://id.example.org"}), "401 "},
		"another audience":       {valid(jwt.MapClaims{"aud": "other"}), "401 "},
		"no audience":            {valid(jwt.MapClaims{"aud": nil}), "401 "},
		"expired":                {valid(jwt.MapClaims{"exp": 1}), "401 "},
		"not yet valid":          {valid(jwt.MapClaims{"nbf": time.Now().Unix() + 600}), "401 "},
		"another key":            {issue(jwt.SigningMethodEdDSA, "1", keyOf("9"), nil), "401 "},
		"public key as a secret": {issue(jwt.SigningMethodHS256, "1", []byte(keyOf("1").Public().(ed25519.PublicKey)), jwt.MapClaims{"tenant": "b"}), "401 "},
		"HS512 with the secret":  {issue(jwt.SigningMethodHS512, "1", []byte(testbed.JWTSecret), jwt.MapClaims{"tenant": "b"}), "401 "},
		"unsigned":               {issue(jwt.SigningMethodNone, "1", jwt.UnsafeAllowNoneSignatureType, nil), "401 "},
	} {
		if got := sumAs(t, bed, c.authorization); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	current.Store("2")
	if got := sumAs(t, bed, issue(jwt.SigningMethodEdDSA, "2", keyOf("2"), nil)); !strings.Contains(got, `"rows":[[2]]`) {
		t.Errorf("with the provider's next key: %s", got)
	}
	if got := sumAs(t, bed, valid(jwt.MapClaims{"jti": "unseen"})); !strings.Contains(got, "no key that the identity provider") {
		t.Errorf("with the key that it has withdrawn: %s", got)
	}
}

func TestTheSecretCanBeRotated(t *testing.T) {
	bed := withTable(t)
	old := "Bearer " + bed.Tenant("a").Token
	for _, c := range []struct{ other, want string }{{testbed.JWTSecret, "200 "}, {"", "401 "}} {
		bed.Stop()
		bed.Config.JWTSecret, bed.Config.JWTOtherSecret = "the next", c.other
		bed.Start()
		if got, fresh := sumAs(t, bed, old), sumAs(t, bed, "Bearer "+bed.Tenant("a").Token); !strings.HasPrefix(got, c.want) || !strings.HasPrefix(fresh, "200 ") {
			t.Errorf("the old token gets %s, and a new one %s", got, fresh)
		}
	}
}

func TestKeysHaveRolesAndCanBeDropped(t *testing.T) {
	bed := withTable(t)
	bed.Exec("CREATE QUERY q AS SELECT SUM(n) FROM t")
	actions := []struct{ roles, route, body string }{
		{"admin read", "POST /v1/query", `{"sql": "SELECT SUM(n) FROM t HAVING COUNT(DISTINCT tenant) = 2"}`},
		{"admin read", "GET /v1/queries/q", ""},
		{"admin read", "POST /v1/batch", `{"queries": [{"sql": "SELECT 1"}]}`},
		{"admin", "POST /v1/query", `{"sql": "SELECT * FROM system.keys"}`},
		{"admin", "POST /v1/query", `{"sql": "SELECT COUNT(*) FROM system.rejects"}`},
		{"admin", "POST /v1/query", `{"sql": "CREATE KEY more ROLE admin"}`},
		{"admin write", "POST /v1/tables/t/import?format=json", `{"tenant": "a"}`},
		{"admin", "POST /v1/tokens", `{"tenant": "a", "ttl": "2d"}`},
		{"admin mint", "POST /v1/tokens", `{"tenant": "a"}`},
	}
	keys := map[string]string{}
	for _, role := range []string{"admin", "read", "write", "mint"} {
		keys[role] = bed.Exec("CREATE KEY for_%s ROLE %[1]s", role).Rows[0][0].(string)
		for _, a := range actions {
			want := map[bool]string{true: "200 ", false: "403 "}[strings.Contains(a.roles, role)]
			if _, got := send(t, bed, a.route, a.body, "Authorization", "Bearer "+keys[role]); !strings.HasPrefix(got, want) || strings.Contains(got, `"rows":[]`) {
				t.Errorf("%s %s as %s: %s", a.route, a.body, role, got)
			}
		}
	}
	bed.WantError("CREATE KEY FOR_READ ROLE admin", "bad_request", "already exists")
	bed.WantError("CREATE KEY k ROLE owner", "bad_request", "a role is")
	bed.Exec("DROP KEY for_admin")

	restored := testbed.Single(t)
	restored.Exec("RESTORE FROM 'file://%s/deep'", bed.Config.DataDir)
	for _, b := range []*testbed.Bed{bed, restored} {
		b.Want("SELECT name, role FROM system.keys ORDER BY name", "for_mint mint | for_read read | for_write write | more admin")
		for role, want := range map[string]string{"read": `"rows":[[3]]`, "admin": "401 "} {
			if _, got := send(t, b, "GET /v1/queries/q", "", "Authorization", "Bearer "+keys[role]); !strings.Contains(got, want) {
				t.Errorf("the key for %s: %s", role, got)
			}
		}
	}
}

func TestClientsCanUseTLS(t *testing.T) {
	bed, c := testbed.Single(t), testbed.NewCertificate(t)
	bed.Stop()
	bed.Config.TLSCert, bed.Config.TLSKey = c.CertFile, c.KeyFile
	bed.Start()
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(c.Cert))
	browser := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}}
	for url, works := range map[string]bool{bed.URL: true, strings.Replace(bed.URL, "https:", "http:", 1): false} {
		response, err := browser.Get(url + "/health")
		if err == nil {
			_ = response.Body.Close()
		}
		if works != (err == nil && response.StatusCode == http.StatusOK) {
			t.Errorf("%s: %v, %v", url, response, err)
		}
	}
}
