// Command gamay is Gamay on one machine, and the client of any Gamay.
package main

import (
	"errors"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/cmd/internal/cli"
)

type commands struct {
	Demo     demoCommand     `cmd:"" help:"Try Gamay on a live table, in a temporary folder."`
	Serve    serveCommand    `cmd:"" help:"Run one durable node."`
	SQL      sqlCommand      `cmd:"" name:"sql" help:"Run a statement, or those on standard input."`
	Import   importCommand   `cmd:"" help:"Load Parquet or JSON-lines files into a table."`
	Token    tokenCommand    `cmd:"" help:"Print a token that reads one tenant's rows."`
	Loadtest loadtestCommand `cmd:"" help:"Measure queries a second, latency and freshness, and check the answers."`
}

func main() { cli.Main("gamay", "Real-time OLAP for customer-facing dashboards.", &commands{}) }

// connection is the flags of every client command.
type connection struct {
	URL   string `name:"url" default:"http://127.0.0.1:8099" help:"The broker."`
	Token string `env:"GAMAY_TOKEN,GAMAY_ADMIN_TOKEN" placeholder:"TOKEN" help:"The admin token or a tenant's."`
}

func (c *connection) Validate() error {
	if c.Token == "" {
		return errors.New("set GAMAY_TOKEN; gamay serve keeps the admin token in the file admin-token of its data folder")
	}
	return nil
}

func (c *connection) client() client.Client { return client.Client{URL: c.URL, Token: c.Token} }
