package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"nightwheel/pipeline/sys/expect"
)

// pages is a branch on the lab's git server, behind a server that lags as GitHub Pages does.
type pages struct {
	t              *testing.T
	dir, repo, url string
	// lag is how many requests still get nothing.
	lag atomic.Int32
}

func newPages(t *testing.T) *pages {
	p := &pages{t: t}
	p.dir, p.repo = gitServer(t, unique())
	p.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path[1:]
		if strings.HasSuffix(path, "/") {
			path += "index.html"
		}
		if content := p.read(path); content != "" && p.lag.Add(-1) < 0 {
			_, _ = io.WriteString(w, content)
		} else {
			http.NotFound(w, r)
		}
	})
	return p
}

// read gives a file of the branch, or nothing.
func (p *pages) read(path string) string {
	return finish(p.t, command("git", "-C", p.dir, "show", "gh-pages:"+path)).stdout
}

func (p *pages) target() string {
	return fmt.Sprintf("[publish.pages]\ntype = \"git\"\nrepo = %q\nurl = %q\ntoken = \"PASSWORD\"\n", p.repo, p.url)
}

// bucket is one on the lab's MinIO that anyone may read.
type bucket struct{ name, url string }

func s3Client(t *testing.T) *minio.Client {
	client, err := minio.New(hub+":9000", &minio.Options{Creds: credentials.NewStaticV4("lab-access-key", password, "")})
	expect.NoError(t, err)
	return client
}

func newBucket(t *testing.T) bucket {
	if _, err := os.Stat(lab + "/tools/installed"); err != nil {
		t.Fatal("the lab has no S3 server: run make tools")
	}
	client, name := s3Client(t), unique()
	expect.NoError(t, client.MakeBucket(t.Context(), name, minio.MakeBucketOptions{}))
	expect.NoError(t, client.SetBucketPolicy(t.Context(), name,
		`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":"*","Action":"s3:GetObject","Resource":"arn:aws:s3:::`+name+`/*"}]}`))
	return bucket{name, "http://" + hub + ":9000/" + name}
}

func (b bucket) target() string {
	return fmt.Sprintf("[publish.bucket]\ntype = \"s3\"\nendpoint = \"http://%s:9000\"\nbucket = %q\nurl = %q\nsecret-key = \"PASSWORD\"\n", hub, b.name, b.url)
}

const index = "http://" + hub + ":8080"

func indexTarget(name string) string {
	return fmt.Sprintf("[publish.index]\ntype = \"pypi\"\nurl = %q\nuser = \"lab\"\ntoken = \"PASSWORD\"\nname = %q\nmanylinux = \"manylinux_2_28\"\n", index, name)
}

const registry = hub + ":5001"

func registryTarget(name string) string {
	return fmt.Sprintf("[publish.images]\ntype = \"registry\"\nimage = %q\nuser = \"lab\"\ntoken = \"PASSWORD\"\ntags = [\"{date}-py{python}\"]\nmoving-tags = [\"nightly\"]\n", registry+"/"+name)
}

func registryTags(t *testing.T, name string) string {
	return get(t, "https://lab:"+password+"@"+registry+"/v2/"+name+"/tags/list")
}

// imageStatus reads the annotation that says how an image's night ended.
func imageStatus(t *testing.T, name, tag string) string {
	request, err := http.NewRequest(http.MethodGet, "https://lab:"+password+"@"+registry+"/v2/"+name+"/manifests/"+tag, nil)
	expect.NoError(t, err)
	request.Header.Set("Accept", "application/vnd.oci.image.manifest.v1+json")
	response, err := (&http.Client{Transport: labTransport(t)}).Do(request)
	expect.NoError(t, err)
	defer response.Body.Close()
	var manifest struct{ Annotations map[string]string }
	expect.NoError(t, json.NewDecoder(response.Body).Decode(&manifest))
	return manifest.Annotations["dev.nightwheel.status"]
}

// logIn gives the project the secrets that the targets above name.
func (p *project) logIn(password string) *project {
	p.secret("PASSWORD", password+"\n") // as an editor saves it
	p.secret("AWS_ACCESS_KEY_ID", "lab-access-key")
	return p
}
