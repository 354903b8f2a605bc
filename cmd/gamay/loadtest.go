package main

import (
	"context"
	"os"

	"github.com/gamaydb/gamay/loadtest"
)

type loadtestCommand struct {
	connection
	loadtest.Config
}

func (c *loadtestCommand) Run(ctx context.Context) error {
	report, err := loadtest.Run(ctx, c.client(), c.Config)
	if err != nil {
		return err
	}
	return report.Write(os.Stdout)
}
