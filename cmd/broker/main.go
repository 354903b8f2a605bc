// Command broker is the broker of a Gamay cluster. It is released as gamay-broker.
package main

import (
	"context"

	"github.com/gamaydb/gamay/cmd/internal/cli"
	"github.com/gamaydb/gamay/node"
)

type command struct{ node.BrokerConfig }

func (c *command) Run(ctx context.Context) error {
	n, err := node.StartBroker(ctx, c.BrokerConfig)
	if err == nil {
		cli.RunUntilSignalled(ctx, n)
	}
	return err
}

func main() {
	cli.Main("gamay-broker", "Answer SQL over HTTP, as part of a Gamay cluster.", &command{})
}
