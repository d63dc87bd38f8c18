package e2e

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// receiver keeps what is posted to it.
type receiver struct {
	url   string
	mu    sync.Mutex
	posts []string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	r.url = serve(t, func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.posts = append(r.posts, request.Header.Get("Authorization")+" "+string(body))
	})
	return r
}

func (r *receiver) got() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.posts
}

func example(t *testing.T, name string) string { return readFile(t, module+"/examples/hooks/"+name) }

func query(t *testing.T, sql string) string { return on(t, "hub", "mariadb -N results -e '"+sql+"'") }

func TestHooksHearOfARunThatFailed(t *testing.T) {
	shareLab(t)
	callback := newReceiver(t)
	p := sample(t, py311+`
[suites.good]
keep = ["bench.txt"]
run = ["echo 42 GB/s >bench.txt"]
[suites.bad]
run = ["false"]

[hooks.database]
after = "job"
pip = ["PyMySQL"]
sources = ["mariadb.py"]
env = { DB_HOST = "`+hub+`", DB_NAME = "results", DB_USER = "lab" }
secrets = ["DB_PASSWORD"]
run = "python mariadb.py"

[hooks.callback]
after = ["build", "run"]
sources = ["callback.py"]
env = { CALLBACK_URL = "`+callback.url+`" }
secrets = ["CALLBACK_TOKEN"]
run = "python callback.py"

[hooks.report]
required = false
run = 'cat $NIGHTWHEEL_KEPT/py311/local/good/rank0/bench.txt >$NIGHTWHEEL_SUMMARY; exit 1'
`, "mariadb.py", example(t, "mariadb.py"), "callback.py", example(t, "callback.py"), "unique", unique())
	p.secret("DB_PASSWORD", password)
	p.secret("CALLBACK_TOKEN", "callback-token-77e1")

	expect.Equal(t, "hooks without --publish", len(p.run(record.Failed, "run").Hooks), 0)
	r := p.run(record.Failed, "run", "--publish")
	for _, hook := range r.Hooks {
		expect.Equal(t, hook.Name+" passed: "+hook.Reason+hook.Tail, hook.Status == record.Passed, hook.Required)
	}
	var rows []string
	for row := range strings.Lines(query(t, "SELECT * FROM nightwheel_jobs")) {
		if strings.Contains(row, p.head()) {
			rows = append(rows, row)
		}
	}
	expect.Equal(t, "rows", len(rows), 2)
	expect.Contains(t, strings.Join(rows, ""), "good", "passed", "bad", "failed")

	posts := callback.got()
	expect.Equal(t, "callbacks", len(posts), 2)
	expect.Contains(t, posts[len(posts)-1], "Bearer callback-token-77e1", `"failed"`, p.version())
	expect.Contains(t, r.read("summary.md"), "42 GB/s")
	r.keepsSecret(password)
}
