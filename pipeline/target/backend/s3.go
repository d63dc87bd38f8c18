package backend

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/stall"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site"
)

// S3Options name a bucket in an S3-compatible store.
type S3Options struct {
	// Endpoint is the store's address, with https:// or http:// and without the bucket.
	Endpoint, Region, Bucket string
	// Prefix is the folder that holds the channel.
	Prefix string
	// Addressing is auto, path or virtual. Empty means auto.
	Addressing           string
	AccessKey, SecretKey string
	// SessionToken comes with temporary keys. TokenName is the secret that holds it, or would.
	SessionToken, TokenName string
}

// OptionsFor fills in the secrets of a config's bucket.
func OptionsFor(b config.Bucket, prefix string, secrets config.Secrets) S3Options {
	return S3Options{
		Endpoint: b.Endpoint, Region: b.Region, Bucket: b.Name, Prefix: prefix, Addressing: b.Addressing,
		AccessKey: secrets.Token(b.AccessKey), SecretKey: secrets.Token(b.SecretKey),
		SessionToken: secrets.Token(b.SessionToken()), TokenName: b.SessionToken(),
	}
}

// partSize is how much of a wheel is in memory at a time.
const partSize = 16 << 20

// NewS3 returns the host that is a bucket. It does not connect yet.
func NewS3(o S3Options) (store.Host, error) {
	b, err := newBucket(o, nil)
	if err != nil {
		return nil, err
	}
	return s3Host{store.Direct(b), b}, nil
}

// newBucket takes nil for the usual transport.
func newBucket(o S3Options, transport http.RoundTripper) (bucket, error) {
	endpoint, err := url.Parse(o.Endpoint)
	if err != nil || endpoint.User != nil {
		return bucket{}, errors.New("the s3 endpoint is not a plain address: " +
			"write it as https://HOST, and give keys as secrets")
	}
	if endpoint.Scheme != "https" && endpoint.Scheme != "http" || strings.Trim(endpoint.Path, "/") != "" {
		return bucket{}, fmt.Errorf("s3 endpoint %q: write it as https://HOST, without the bucket", o.Endpoint)
	}
	lookup, ok := map[string]minio.BucketLookupType{
		"auto": minio.BucketLookupAuto, "path": minio.BucketLookupPath, "virtual": minio.BucketLookupDNS,
	}[cmp.Or(o.Addressing, "auto")]
	if !ok {
		return bucket{}, fmt.Errorf("s3 addressing %q: choose auto, path or virtual", o.Addressing)
	}
	secure := endpoint.Scheme == "https"
	if transport == nil {
		base, err := minio.DefaultTransport(secure)
		if err != nil {
			return bucket{}, err
		}
		transport = stall.Transport(base)
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(o.AccessKey, o.SecretKey, o.SessionToken),
		Secure: secure, Region: o.Region, BucketLookup: lookup,
		Transport: transport, MaxRetries: 5,
	})
	if err != nil {
		return bucket{}, fmt.Errorf("s3 endpoint %q: %w", o.Endpoint, err)
	}
	return bucket{client, o.Bucket, folderPrefix(o.Prefix), o.keyAdvice}, nil
}

// folderPrefix returns "" for the top, and else a clean path with its last slash.
func folderPrefix(dir string) string {
	return strings.TrimLeft(path.Clean("/"+dir)+"/", "/")
}

type s3Host struct {
	store.Host
	bucket bucket
}

// Check lists, then starts and cancels an upload: that takes the right to write, and makes no object.
func (h s3Host) Check(ctx context.Context) error {
	const probe = ".nightwheel-check"

	b := h.bucket
	core, key := minio.Core{Client: b.client}, b.prefix+probe
	if _, err := b.List(ctx, probe+"/"); err != nil {
		return advise(err, "check the endpoint, region, bucket and keys")
	}
	id, err := core.NewMultipartUpload(ctx, b.name, key, minio.PutObjectOptions{})
	if err == nil {
		err = core.AbortMultipartUpload(ctx, b.name, key, id)
	}
	if err != nil {
		return advise(b.wrap("write to", b.prefix, err), "allow these keys to put and delete objects and to abort uploads")
	}
	return nil
}

// bucket is a store.Store. A bucket's own endpoint does not answer "latest/"
// with "latest/index.html", so each such page has a twin under its folder's key.
type bucket struct {
	client       *minio.Client
	name, prefix string
	keyAdvice    func(code string) string
}

func (b bucket) wrap(verb, key string, err error) error {
	if err == nil {
		return nil
	}
	if code := minio.ToErrorResponse(err).Code; code == minio.NoSuchKey {
		err = fs.ErrNotExist
	} else if advice := b.keyAdvice(code); advice != "" {
		err = advised{err, advice}
	}
	return fmt.Errorf("%s s3://%s/%s: %w", verb, b.name, key, stall.Blame(err))
}

// twin returns the second key of a page.
func twin(key string) (string, bool) {
	dir, name := path.Split(key)
	return dir, name == "index.html" && dir != ""
}

// unlessRefused forgives a store that has no place for a key that ends in a slash.
func unlessRefused(err error) error {
	var answer minio.ErrorResponse
	if errors.As(err, &answer) &&
		(answer.StatusCode == http.StatusBadRequest || answer.StatusCode == http.StatusConflict) {
		return nil
	}
	return err
}

func (b bucket) List(ctx context.Context, prefix string) ([]store.Entry, error) {
	var entries []store.Entry
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{
		Prefix: b.prefix + prefix, Recursive: true,
	}) {
		if object.Err != nil {
			return nil, b.wrap("list", b.prefix+prefix, object.Err)
		}
		if !strings.HasSuffix(object.Key, "/") {
			entries = append(entries, store.Entry{Path: strings.TrimPrefix(object.Key, b.prefix), Size: object.Size})
		}
	}
	// The iterator ends quietly when it is cancelled, and half a listing must not pass for all.
	return entries, ctx.Err()
}

// Get returns a page whose twin differs as both together, which no writer takes for up to date.
func (b bucket) Get(ctx context.Context, name string) ([]byte, error) {
	content, err := b.get(ctx, b.prefix+name)
	key, ok := twin(b.prefix + name)
	if !ok || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	missing := err
	other, err := b.get(ctx, key)
	if missing != nil && len(other) == 0 { // a twin with no page may be someone's own, and an empty one is a folder
		return nil, cmp.Or(unlessRefused(err), missing)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && bytes.Equal(content, other) {
		return content, nil
	}
	return append(content, other...), unlessRefused(err)
}

func (b bucket) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	return b.open(ctx, b.prefix+name)
}

func (b bucket) open(ctx context.Context, key string) (io.ReadCloser, error) {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, key, minio.GetObjectOptions{})
	return body, b.wrap("read", key, err)
}

func (b bucket) get(ctx context.Context, key string) ([]byte, error) {
	body, err := b.open(ctx, key)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(body)
	return content, b.wrap("read", key, errors.Join(err, body.Close()))
}

// Put writes a twin first, so that a page that is there has one.
func (b bucket) Put(ctx context.Context, name string, content io.Reader, size int64) error {
	options := minio.PutObjectOptions{
		ContentType: contentType(name), CacheControl: cacheControl(name), PartSize: partSize,
		// Every store checks Content-MD5; not every store takes a body signed in chunks.
		SendContentMd5: true, DisableContentSha256: true,
	}
	if key, ok := twin(b.prefix + name); ok {
		page, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		if _, err := b.client.PutObject(ctx, b.name, key, bytes.NewReader(page), size, options); unlessRefused(err) != nil {
			return b.wrap("write", key, err)
		}
		content = bytes.NewReader(page)
	}
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, content, size, options)
	return b.wrap("write", b.prefix+name, err)
}

func (b bucket) Delete(ctx context.Context, name string) error {
	if key, ok := twin(b.prefix + name); ok {
		if err := b.client.RemoveObject(ctx, b.name, key, minio.RemoveObjectOptions{}); unlessRefused(err) != nil {
			return b.wrap("delete", key, err)
		}
	}
	return b.wrap("delete", b.prefix+name, b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{}))
}

func contentType(name string) string {
	switch {
	case strings.HasSuffix(name, ".whl"):
		return "application/octet-stream"
	case strings.HasSuffix(name, ".html"):
		return "text/html; charset=utf-8"
	case strings.HasSuffix(name, ".svg"):
		return "image/svg+xml"
	case path.Base(name) == "index.json":
		return "application/vnd.pypi.simple.v1+json"
	case strings.HasSuffix(name, ".json"):
		return "application/json"
	}
	return "text/plain; charset=utf-8"
}

func cacheControl(name string) string {
	if site.IsWheelFile(name) {
		return "max-age=31536000, immutable"
	}
	return "max-age=60"
}
