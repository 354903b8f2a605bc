package deepstore

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/gamaydb/gamay/errcode"
)

const (
	// tries is for each request. Callers that can wait out a longer outage try again themselves.
	tries = 4
	// stallTimeout ends a transfer that makes no progress, however large it is.
	stallTimeout = 15 * time.Second
	dialTimeout  = 5 * time.Second
	amazon       = "https://s3.amazonaws.com"
)

// bucket is a Store below a prefix of an S3 bucket.
type bucket struct {
	client       *minio.Client
	name, prefix string
}

func openBucket(u *url.URL) (Store, error) {
	query := u.Query()
	for name := range query {
		if name != "endpoint" && name != "region" {
			return nil, errcode.BadRequest.Errorf("an s3 URL takes the parameters endpoint and region, not %s", errcode.Quote(name))
		}
	}
	location := cmp.Or(query.Get("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), amazon)
	endpoint, err := url.Parse(location)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errcode.BadRequest.Errorf("the endpoint of S3 must be like https://host:port")
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext, transport.IdleConnTimeout = dial, stallTimeout/2
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if strings.HasSuffix(endpoint.Hostname(), ".amazonaws.com") { // only Amazon's own machines have a role
		providers = append(providers, &credentials.IAM{})
	}
	client, err := minio.New(endpoint.Host, &minio.Options{Secure: secure, Transport: transport, MaxRetries: tries,
		Creds: credentials.NewChainCredentials(providers), Region: cmp.Or(query.Get("region"), os.Getenv("AWS_REGION"))})
	if err != nil {
		return nil, errcode.BadRequest.Errorf("the endpoint of S3: %w", err)
	}
	return bucket{client, u.Host, strings.TrimPrefix(path.Clean("/"+u.Path+"/")+"/", "/")}, nil
}

// watchedConn fails once no byte has moved either way for stallTimeout.
type watchedConn struct{ net.Conn }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

func (c watchedConn) Read(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // the read reports a closed connection
	return c.Conn.Read(data)
}

func (c watchedConn) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(data)
}

func (b bucket) key(name string) string { return strings.TrimPrefix(b.prefix+name, "/") }

func (b bucket) explain(err error) error {
	if err == nil {
		return nil
	} else if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return errcode.Unavailable.Errorf("bucket %s at %s: %w", b.name, b.client.EndpointURL().Host, err)
}

// Put sends one request, as parts would stay behind unseen after a crash. S3 checks its MD5.
func (b bucket) Put(ctx context.Context, name string, content *io.SectionReader) error {
	_, err := b.client.PutObject(ctx, b.name, b.key(name), content, content.Size(),
		minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true, DisableContentSha256: true})
	return b.explain(err)
}

func (b bucket) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.key(name), minio.GetObjectOptions{})
	return body, b.explain(err)
}

func (b bucket) List(ctx context.Context, folder string) ([]string, error) {
	return b.list(ctx, minio.ListObjectsOptions{Prefix: b.key(folder + "/"), Recursive: true})
}

func (b bucket) Folders(ctx context.Context) (folders []string, _ error) {
	names, err := b.list(ctx, minio.ListObjectsOptions{Prefix: b.key("")})
	for _, name := range names {
		if folder, ok := strings.CutSuffix(name, "/"); ok {
			folders = append(folders, folder)
		}
	}
	return folders, err
}

func (b bucket) list(ctx context.Context, options minio.ListObjectsOptions) (names []string, _ error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, options) {
		if object.Err != nil {
			return nil, b.explain(object.Err)
		}
		if !options.Recursive || !strings.HasSuffix(object.Key, "/") { // some stores list empty folders
			names = append(names, strings.TrimPrefix(object.Key, b.key("")))
		}
	}
	return names, ctx.Err() // the listing ends quietly with its context
}

func (b bucket) Delete(ctx context.Context, name string) error {
	return b.explain(b.client.RemoveObject(ctx, b.name, b.key(name), minio.RemoveObjectOptions{}))
}
