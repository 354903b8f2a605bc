package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/loadtest"
	"github.com/gamaydb/gamay/loadtest/workload"
	"github.com/gamaydb/gamay/node"
	"github.com/gamaydb/gamay/node/standalone"
)

const (
	demoTable  = "events"
	demoTenant = "c0042"
	demoQuery  = "SELECT service, COUNT(*) AS requests, APPROX_PERCENTILE(latency_ms, 0.95) AS p95, MAX(ts) AS latest " +
		"FROM events WHERE ts > NOW() - INTERVAL 1 HOUR GROUP BY service ORDER BY requests DESC LIMIT 5"
)

type demoCommand struct {
	Listen          string `default:"127.0.0.1:8099" placeholder:"HOST:PORT" help:"Where to answer."`
	Rows            int64  `default:"500000" help:"Rows of history, over the last day."`
	EventsPerSecond int    `default:"2000" help:"The rate of the live stream."`
	node.BrokerSettings
	node.ServerSettings
}

func (c *demoCommand) Run(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "gamay-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	n, err := standalone.Start(ctx, standalone.Config{DataDir: folder, Listen: c.Listen, DevKafka: "127.0.0.1:0",
		BrokerSettings: c.BrokerSettings, ServerSettings: c.ServerSettings})
	if err != nil {
		return err
	}
	defer n.Stop()
	admin := client.Client{URL: n.URL(), Token: n.AdminToken}
	data := workload.Dataset{Rows: c.Rows, Tenants: workload.DefaultTenants, End: time.Now().UnixMilli()}
	if _, err := admin.SQL(ctx, workload.CreateTable(demoTable, n.KafkaAddress)); err != nil {
		return err
	}
	stream, err := loadtest.OpenStream(ctx, n.KafkaAddress, demoTable, data, time.UnixMilli(data.End))
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := loadtest.Load(ctx, admin, demoTable, data); err != nil {
		return err
	}
	token, err := admin.Mint(ctx, client.Grant{Tenant: demoTenant, TTL: "30d"})
	if err != nil {
		return err
	}
	fmt.Printf(`Gamay is at %[1]s. Its table %[2]s has a day of history, and gains %[3]d rows a second through Kafka.

Ask as the customer %[4]s, who sees only its own rows:

curl -s %[1]s/v1/query -H 'Authorization: Bearer %[5]s' -d '{"sql": "%[6]s"}'

Or use gamay sql, gamay token and gamay import as the admin:

export GAMAY_URL=%[1]s GAMAY_TOKEN=%[7]s

Ctrl-C stops the demo and deletes its data.
`, n.URL(), demoTable, c.EventsPerSecond, demoTenant, token, demoQuery, n.AdminToken)
	return stream.Produce(ctx, c.EventsPerSecond)
}
