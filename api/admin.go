package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/importer"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/tenancy"
)

const (
	defaultTokenLifetime = time.Hour
	// longestMinted bounds how long the tokens of a key that has leaked outlive DROP KEY.
	longestMinted = 24 * time.Hour
)

func (s *service) mintToken(c *call) (err error) {
	if err := c.scope.Require(tenancy.Mints, "making a token"); err != nil {
		return err
	}
	var raw bytes.Buffer
	body := c.body()
	if err := body.readInto(&raw); err != nil {
		return err
	}
	var claims map[string]any
	decoder := json.NewDecoder(&raw)
	if decoder.UseNumber(); decoder.Decode(&claims) != nil {
		return errcode.BadRequest.Errorf(`the body must be a JSON object such as {"tenant": "c0042", "ttl": "1h"}`)
	}
	lifetime := defaultTokenLifetime
	if ttl := claims["ttl"]; ttl != nil && ttl != "" {
		if lifetime, err = schema.ParseDuration(fmt.Sprint(ttl)); err != nil {
			return errcode.BadRequest.Errorf("ttl: %w", err)
		}
	}
	if lifetime > longestMinted && !c.scope.IsAdmin() {
		return errcode.Forbidden.Errorf("a key with the role mint makes tokens for at most 24h")
	}
	delete(claims, "ttl")
	token, expires, err := s.Auth.Mint(claims, lifetime)
	if err == nil {
		c.reply(map[string]any{"token": token, "expires_at": calendar.Format(expires.UnixMilli())})
	}
	return err
}

func (s *service) importFile(c *call) error {
	table, _ := between(string(c.Path()), importPrefix, importSuffix)
	body := c.body()
	body.patient = true
	outcome, err := s.Broker.Import(context.Background(), c.scope, table, importer.File{
		Format: string(c.QueryArgs().Peek("format")), Content: &body, Key: string(c.Request.Header.Peek("Idempotency-Key"))})
	if err != nil {
		return err
	}
	c.discardBody() // a repeat is not read
	c.reply(map[string]any{"rows": outcome.Rows, "import_id": outcome.ID, "repeated": outcome.Repeated})
	return nil
}
