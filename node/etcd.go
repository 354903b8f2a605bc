package node

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/gamaydb/gamay/errcode"
)

// EtcdSettings say how to reach etcd.
type EtcdSettings struct {
	Etcd         []string `required:"" placeholder:"HOST:PORT" help:"The members of etcd. With https:// or any certificate, they are reached over TLS."`
	EtcdCA       string   `name:"etcd-ca" placeholder:"FILE" help:"The authority of etcd's certificates, if the system does not know it."`
	EtcdCert     string   `placeholder:"FILE" help:"The certificate to show etcd."`
	EtcdKey      string   `placeholder:"FILE" help:"The key of that certificate."`
	EtcdUser     string   `placeholder:"NAME" help:"The user in etcd, who needs the keys below /gamay/."`
	EtcdPassword string   `placeholder:"SECRET" help:"That user's password."`
}

func (s EtcdSettings) dial() (*clientv3.Client, error) {
	// gRPC's own pauses grow to two minutes, which would prolong an outage by as much.
	reconnect := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 3 * time.Second}
	reconnect.Backoff.BaseDelay, reconnect.Backoff.MaxDelay = 100*time.Millisecond, time.Second
	config := clientv3.Config{Endpoints: s.Etcd, Username: s.EtcdUser, Password: s.EtcdPassword, Logger: zap.NewNop(),
		DialTimeout: 5 * time.Second, DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 3 * time.Second,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(reconnect)}}
	if s.EtcdCA+s.EtcdCert+s.EtcdKey != "" {
		// The client would drop the certificates and say nothing.
		if slices.ContainsFunc(s.Etcd, func(member string) bool { return strings.HasPrefix(member, "http://") }) {
			return nil, errors.New("--etcd has a member with http://, which rules out the certificates that are given")
		}
		var err error
		if config.TLS, err = loadTLS("etcd", s.EtcdCA, s.EtcdCert, s.EtcdKey); err != nil {
			return nil, err
		}
	}
	client, err := clientv3.New(config)
	if errors.Is(err, rpctypes.ErrAuthFailed) {
		return nil, fmt.Errorf("etcd: %w", err)
	} else if err != nil {
		return nil, errcode.Unavailable.Errorf("etcd: %w", err)
	}
	return client, nil
}
