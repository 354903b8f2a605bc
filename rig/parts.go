package rig

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/gamaydb/gamay/catalog"
)

const s3User, bucket = "gamay", "gamay"

// Kafka starts Apache Kafka.
func (r *Rig) Kafka(ctx context.Context) (*Process, error) { return r.KafkaAt(ctx, r.Address()) }

// KafkaAt starts Apache Kafka at an address, with more properties.
func (r *Rig) KafkaAt(ctx context.Context, address string, properties ...string) (*Process, error) {
	return r.Start(ctx, address, r.Script("kafka"), append([]string{r.fresh("kafka"), Port(address), Port(r.Address())}, properties...)...)
}

// fresh returns a path for the data of the next process.
func (r *Rig) fresh(name string) string { return r.Path(fmt.Sprint(name, len(r.processes))) }

// Etcd starts the members of a new etcd, with more flags. With a --cert-file, clients need TLS.
func (r *Rig) Etcd(ctx context.Context, members int, flags ...string) (started []*Process, _ error) {
	scheme, name := "http://", fmt.Sprint("etcd", len(r.processes), "-")
	if slices.Contains(flags, "--cert-file") {
		scheme = "https://"
	}
	var peers, all []string
	for i := range members {
		peers = append(peers, "http://"+r.Address())
		all = append(all, fmt.Sprint(name, i, "=", peers[i]))
	}
	for i, peer := range peers {
		address := r.Address()
		p, err := r.Start(ctx, address, r.Script("etcd"), append([]string{r.Path(fmt.Sprint(name, i)), scheme + address, peer, strings.Join(all, ",")}, flags...)...)
		if err != nil {
			return nil, err
		}
		started = append(started, p)
	}
	return started, nil
}

// S3 starts SeaweedFS, and returns once its bucket takes files.
func (r *Rig) S3(ctx context.Context) (*Process, error) {
	const innerPorts = 7
	address := r.Address()
	args := []string{r.fresh("s3"), Port(address)}
	for range innerPorts {
		args = append(args, Port(r.Address()))
	}
	p, err := r.Start(ctx, address, r.Script("s3"), args...)
	if err != nil {
		return nil, err
	}
	s3, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(s3User, r.S3Secret, "")})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for live := true; live; live = catalog.Pause(ctx, 100*time.Millisecond) {
		_ = s3.MakeBucket(ctx, bucket, minio.MakeBucketOptions{}) // it may be there from the last try
		if _, err = s3.PutObject(ctx, bucket, "ready", strings.NewReader("yes"), 3, minio.PutObjectOptions{}); err == nil {
			return p, nil
		}
	}
	return nil, fmt.Errorf("S3 did not start: %w\n%s", err, p.Log())
}

// Bucket returns the URL of a deep store in the S3 that is reached at an address.
func Bucket(address string) string { return "s3://" + bucket + "/deep?endpoint=http://" + address }

// Cluster is Gamay's brokers and servers, each a process.
type Cluster struct {
	Brokers, Servers []*Process
	// Folders has the data folder of each server.
	Folders []string

	rig   *Rig
	flags []string
}

// NewCluster returns a cluster with no members yet. They all get the flags.
func (r *Rig) NewCluster(etcd []string, deepStore string, flags ...string) *Cluster {
	return &Cluster{rig: r, flags: append([]string{"--etcd", strings.Join(etcd, ","), "--deep-store", deepStore}, flags...)}
}

// AddServer starts a server, with more flags.
func (c *Cluster) AddServer(ctx context.Context, flags ...string) error {
	folder := c.rig.fresh("server")
	p, err := c.rig.Gamay(ctx, "server", slices.Concat([]string{"--data-dir", folder}, c.flags, flags)...)
	c.Servers, c.Folders = append(c.Servers, p), append(c.Folders, folder)
	return err
}

// AddBroker starts a broker, with more flags, and returns once it knows of all the servers.
func (c *Cluster) AddBroker(ctx context.Context, flags ...string) error {
	p, err := c.rig.Gamay(ctx, "broker", slices.Concat(c.flags, flags)...)
	if err != nil {
		return err
	}
	c.Brokers = append(c.Brokers, p)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for live := true; live; live = catalog.Pause(ctx, 20*time.Millisecond) {
		if known, err := c.rig.Admin(p).SQL(ctx, "SELECT id FROM system.servers"); err == nil && len(known.Rows) >= len(c.Servers) {
			return nil
		}
	}
	return fmt.Errorf("the broker did not find %d servers:\n%s", len(c.Servers), p.Log())
}

// Cluster starts one etcd, some servers and a broker, with a folder as their deep store.
func (r *Rig) Cluster(ctx context.Context, servers int) (*Cluster, error) {
	etcd, err := r.Etcd(ctx, 1)
	if err != nil {
		return nil, err
	}
	c := r.NewCluster([]string{etcd[0].Address}, "file://"+r.fresh("deep"))
	for range servers {
		if err := c.AddServer(ctx); err != nil {
			return nil, err
		}
	}
	return c, c.AddBroker(ctx)
}
