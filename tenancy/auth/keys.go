package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/tenancy"
)

// keyPrefix tells a key from a JWT, and lets scanners for leaked secrets find one.
const keyPrefix = "gamay_"

// NewKey returns an API key and its hash. The key is random, so a fast hash is enough.
func NewKey() (key, hash string) {
	key = keyPrefix + rand.Text() + rand.Text()
	return key, hashOf(key)
}

func hashOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

func isKey(token string) bool { return strings.HasPrefix(token, keyPrefix) }

func (a *Authority) verifyKey(token string) (tenancy.Scope, error) {
	key, ok := a.state().KeyWithHash(hashOf(token))
	if !ok {
		return tenancy.Scope{}, errcode.Unauthenticated.Errorf("the API key is unknown or has been dropped")
	}
	return tenancy.OfKey(key.Name, key.Role), nil
}
