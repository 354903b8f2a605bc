package api

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/gamaydb/gamay/calendar"
	"github.com/gamaydb/gamay/errcode"
	"github.com/gamaydb/gamay/importer"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/tenancy/auth"
)

const defaultTokenLifetime = time.Hour

// tenantID is a tenant's name, or its number in a table whose tenant column is an integer.
type tenantID string

func (id *tenantID) UnmarshalJSON(data []byte) error {
	var number json.Number
	if data[0] == '"' || json.Unmarshal(data, &number) != nil {
		return json.Unmarshal(data, (*string)(id))
	}
	*id = tenantID(number)
	return nil
}

func (s *service) mintToken(c *call) (err error) {
	if err := c.scope.Require(tenancy.Mints, "making a token"); err != nil {
		return err
	}
	var raw bytes.Buffer
	body := c.body()
	if err := body.readInto(&raw); err != nil {
		return err
	}
	var request struct {
		Tenant  tenantID `json:"tenant"`
		TTL     string   `json:"ttl"`
		Tables  []string `json:"tables"`
		Queries []string `json:"queries"`
	}
	decoder := json.NewDecoder(&raw)
	decoder.DisallowUnknownFields() // a misspelt limit must not yield a token without it
	if err := decoder.Decode(&request); err != nil {
		return errcode.BadRequest.Errorf(`the body must be like {"tenant": "c0042", "ttl": "1h"}: %w`, err)
	}
	grant := auth.Grant{Tenant: string(request.Tenant), Lifetime: defaultTokenLifetime, Tables: request.Tables, Queries: request.Queries}
	if request.TTL != "" {
		if grant.Lifetime, err = schema.ParseDuration(request.TTL); err != nil {
			return errcode.BadRequest.Errorf("ttl: %w", err)
		}
	}
	token, expires, err := s.Auth.Mint(grant)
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
