// Command server is the server of a Gamay cluster. It is released as gamay-server.
package main

import (
	"context"

	"github.com/gamaydb/gamay/cmd/internal/cli"
	"github.com/gamaydb/gamay/node"
)

type command struct{ node.ServerConfig }

func (c *command) Run(ctx context.Context) error {
	n, err := node.StartServer(ctx, c.ServerConfig)
	if err == nil {
		cli.RunUntilSignalled(ctx, n)
	}
	return err
}

func main() {
	cli.Main("gamay-server", "Consume Kafka, keep segments and scan them, as part of a Gamay cluster.", &command{})
}
