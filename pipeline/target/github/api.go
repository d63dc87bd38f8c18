// Package github keeps files as the assets of a repository's releases.
package github

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"nightwheel/pipeline/sys/retry"
	"nightwheel/pipeline/sys/stall"
	"nightwheel/pipeline/sys/words"
)

const (
	// tries bounds the requests for one thing, and longestWait the pause before one of them.
	tries       = 5
	longestWait = 65 * time.Minute
	// pause is what GitHub asks for between two writes.
	pause = time.Second
)

// Repo is one repository, for one caller at a time.
type Repo struct {
	// Web is its address, and api that of its part of the REST API.
	Web, api string
	token    string
	client   *http.Client
	// Wait passes the time that GitHub asks for.
	Wait  retry.Sleeper
	wrote time.Time
}

// Open takes the address that git clones. It does not connect yet.
func Open(address, token string) (*Repo, error) {
	web := strings.TrimSuffix(strings.TrimRight(address, "/"), ".git")
	u, err := url.Parse(web)
	if err != nil || strings.Count(u.Path, "/") != 2 {
		return nil, fmt.Errorf("%s is not a repository's address on GitHub, which ends in OWNER/NAME", address)
	}
	// An enterprise's own server has the API below a path, and GitHub's on a host.
	if u.Host == "github.com" || strings.HasSuffix(u.Host, ".ghe.com") {
		u.Host, u.Path = "api."+u.Host, "/repos"+u.Path
	} else {
		u.Path = "/api/v3/repos" + u.Path
	}
	client := &http.Client{Transport: stall.Transport(http.DefaultTransport.(*http.Transport))}
	return &Repo{Web: web, api: u.String(), token: token, client: client, Wait: retry.Sleep}, nil
}

// refusal is an answer other than success, or with no status one that will not do.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func refusedWith(err error, status int) bool {
	r, is := errors.AsType[refusal](err)
	return is && r.status == status
}

// passing is whether an error may be gone at the next try. The request may have taken effect all the same.
func passing(err error) bool {
	r, answered := errors.AsType[refusal](err)
	return err != nil && !stall.Caused(err) && (!answered || r.status >= http.StatusInternalServerError)
}

// persist tries until the error is not a passing one. So try must look at what an earlier one has left.
func (r *Repo) persist(ctx context.Context, try func() error) error {
	return r.Wait.Do(ctx, tries, func(n int) error {
		err := try()
		if passing(err) {
			return retry.After(pause<<n, err)
		}
		return err
	})
}

// call sends a body as JSON, in a request that is safe to repeat.
func (r *Repo) call(ctx context.Context, method, path string, body, result any) error {
	return r.persist(ctx, func() error { return r.callOnce(ctx, method, path, body, result) })
}

func (r *Repo) callOnce(ctx context.Context, method, path string, body, result any) error {
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body) // all are plain values
	}
	_, err := r.send(ctx, method, r.api+path,
		io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text))), "application/json", result)
	return err
}

var nextPage = regexp.MustCompile(`<([^>]*)>; *rel="next"`)

// list reads all pages.
func list[T any](ctx context.Context, r *Repo, path string) (all []T, _ error) {
	for next := []string{"", r.api + path + "?per_page=100"}; next != nil; {
		var page []T
		var header http.Header
		err := r.persist(ctx, func() (err error) {
			header, err = r.send(ctx, http.MethodGet, next[1], io.NewSectionReader(nil, 0, 0), "", &page)
			return err
		})
		if err != nil {
			return nil, err
		}
		all, next = append(all, page...), nextPage.FindStringSubmatch(header.Get("Link"))
	}
	return all, nil
}

// send waits out the rate limits. A request that met one has had no effect.
func (r *Repo) send(
	ctx context.Context, method, address string, body *io.SectionReader, kind string, result any,
) (header http.Header, err error) {
	err = r.Wait.Do(ctx, tries, func(n int) error {
		if method != http.MethodGet {
			if err := r.Wait(ctx, time.Until(r.wrote.Add(pause))); err != nil {
				return err
			}
			defer func() { r.wrote = time.Now() }()
		}
		response, text, err := r.exchange(ctx, method, address, body, kind)
		if err != nil {
			return err
		}
		if response.StatusCode < http.StatusMultipleChoices {
			if header = response.Header; result == nil {
				return nil
			}
			return json.Unmarshal(text, result)
		}
		refused := explain(response, text)
		wait, limited := rateLimit(response, refused.text, n-1)
		if !limited {
			return refused
		}
		rounded := words.Duration(wait.Round(time.Minute))
		err = fmt.Errorf("%w; run again in %s, or give a token with a higher rate limit", refused, rounded)
		if wait > longestWait {
			return err
		}
		return retry.After(wait, err)
	})
	return header, err
}

func (r *Repo) exchange(
	ctx context.Context, method, address string, body *io.SectionReader, kind string,
) (_ *http.Response, text []byte, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header = http.Header{
		"Authorization":        {"Bearer " + r.token},
		"Accept":               {"application/vnd.github+json"},
		"X-Github-Api-Version": {"2022-11-28"},
	}
	if request.ContentLength = body.Size(); body.Size() > 0 {
		// A repository that was renamed redirects, and the body is then sent again.
		request.GetBody = func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(body, 0, body.Size())), nil
		}
		request.Body, _ = request.GetBody()
		request.Header.Set("Content-Type", kind)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	text, err = io.ReadAll(response.Body)
	return response, text, err
}

func explain(response *http.Response, text []byte) refusal {
	var said struct {
		Message string
		Errors  []struct{ Field, Code, Message string }
	}
	_ = json.Unmarshal(text, &said) // a gateway answers with a page
	reasons := []string{said.Message}
	for _, e := range said.Errors {
		reasons = append(reasons, cmp.Or(e.Message, words.Join(" ", e.Field, e.Code)))
	}
	request := response.Request
	return refusal{response.StatusCode, words.Join(": ",
		fmt.Sprintf("%s answers %s to %s %s", request.URL.Host, response.Status, request.Method, request.URL.Path),
		words.Commas(reasons...))}
}

// rateLimit reads how long to wait, after that many earlier waits. It goes by GitHub's own clock.
func rateLimit(response *http.Response, said string, earlier int) (_ time.Duration, limited bool) {
	if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	reset, noReset := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64)
	now, noDate := http.ParseTime(response.Header.Get("Date"))
	if response.Header.Get("X-Ratelimit-Remaining") == "0" && noReset == nil && noDate == nil {
		return time.Unix(reset, 0).Sub(now) + pause, true
	}
	return time.Minute << earlier,
		response.StatusCode == http.StatusTooManyRequests || strings.Contains(said, "rate limit")
}
