package main

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/gamaydb/gamay/cmd/internal/cli"
	"github.com/gamaydb/gamay/node/standalone"
)

type serveCommand struct{ standalone.Config }

func (c *serveCommand) Run(ctx context.Context) error {
	n, err := standalone.Start(ctx, c.Config)
	if err != nil {
		return err
	}
	if c.AdminToken == "" {
		slog.Info("the admin token is in a file", "path", filepath.Join(c.DataDir, standalone.AdminTokenFile))
	}
	if n.KafkaAddress != "" {
		slog.Info("the development Kafka is listening", "address", n.KafkaAddress)
	}
	cli.RunUntilSignalled(ctx, n.Node)
	return nil
}
