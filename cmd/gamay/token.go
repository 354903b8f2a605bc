package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gamaydb/gamay/client"
)

type tokenCommand struct {
	connection
	Name   string   `arg:"" optional:"" name:"tenant" help:"The tenant."`
	Tenant string   `placeholder:"ID" help:"The tenant, as a flag."`
	TTL    string   `name:"ttl" default:"1h" help:"How long the token lasts, such as 15m or 30d."`
	Tables []string `placeholder:"TABLE" help:"Limit the token to these tables."`
}

func (c *tokenCommand) Run(ctx context.Context) error {
	tenant := cmp.Or(c.Name, c.Tenant)
	if tenant == "" {
		return errors.New("name the tenant, as in: gamay token c0042")
	}
	token, err := c.client().Mint(ctx, client.Grant{Tenant: tenant, TTL: c.TTL, Tables: c.Tables})
	if err == nil {
		fmt.Println(token)
	}
	return err
}
