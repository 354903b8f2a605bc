package standalone

import (
	"context"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
)

func (n *Node) startEtcd(ctx context.Context, folder string) (*clientv3.Client, error) {
	config := embed.NewConfig()
	config.Dir = folder
	config.ListenPeerUrls, config.ListenClientUrls, config.AdvertiseClientUrls = nil, nil, nil
	config.TickMs, config.ElectionMs = 10, 100 // a lone member need not wait for others
	config.AutoCompactionMode, config.AutoCompactionRetention = embed.CompactorModePeriodic, "10m"
	// Its failures reach us as errors, except the fatal ones, with which it ends the process.
	logging := zap.NewProductionConfig()
	logging.Level.SetLevel(zap.DPanicLevel)
	logger, err := logging.Build()
	if err != nil {
		return nil, err
	}
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(logger)
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return nil, fmt.Errorf("start the embedded etcd: %w", err)
	}
	n.OnStop(etcd.Close)
	select {
	case <-etcd.Server.ReadyNotify():
	case <-etcd.Server.StopNotify():
		return nil, fmt.Errorf("the embedded etcd in %s stopped while starting", folder)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	client := v3client.New(etcd.Server)
	n.OnStop(func() { _ = client.Close() })
	return client, nil
}
