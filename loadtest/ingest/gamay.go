package main

import (
	"context"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/loadtest/peers"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/rig"
)

// gamay is a peers.Ingester in a single process.
type gamay struct {
	*rig.Process
	admin client.Client
	kafka string
}

func startGamay(ctx context.Context, in peers.Input, kafka string) (peers.Ingester, error) {
	process, err := in.Rig.Gamay(ctx, "gamay", "serve", "--data-dir", in.Rig.Path("data"))
	if err != nil {
		return nil, err
	}
	return &gamay{process, in.Rig.Admin(process), kafka}, nil
}

func (g *gamay) Ingest(ctx context.Context) error {
	_, err := g.admin.SQL(ctx, workload.CreateTable(peers.Table, g.kafka))
	if err == nil {
		_, err = g.admin.SQL(ctx, "ALTER TABLE "+peers.Table+" SEAL")
	}
	return err
}

func (g *gamay) Ask(ctx context.Context, q workload.Query) ([][]any, error) {
	dialect := workload.Gamay(peers.Table)
	result, err := g.admin.SQL(ctx, string(dialect.AppendSQL(nil, q)))
	if err != nil {
		return nil, err
	}
	return result.Rows, nil
}

func (g *gamay) Drop(ctx context.Context) error {
	_, err := g.admin.SQL(ctx, "DROP TABLE "+peers.Table)
	return err
}

func (g *gamay) Close() { g.Kill() }
