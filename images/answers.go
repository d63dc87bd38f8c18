package images

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Answer is what pip resolved, and the last date on which that held.
type Answer struct {
	Resolved
	Date string
}

// Answers spare a quiet night the containers that would ask pip. Each goes by a digest of its question.
type Answers struct {
	earlier map[string]Answer

	mu   sync.Mutex
	used map[string]Answer
}

// Used are those of this run, for the next.
func (a *Answers) Used() map[string]Answer {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.used)
}

// get gives the earlier answer if it is of that date, or if no index can have changed it. Otherwise it asks.
func (a *Answers) get(
	ctx context.Context, question, date string, ask func() (Resolved, error),
) (_ Resolved, err error) {
	answer, known := a.earlier[question]
	if !known || answer.Date != date && !answer.Final && !unchanged(ctx, answer.Pages) {
		if answer.Resolved, err = ask(); err != nil || answer.Silent != "" {
			return answer.Resolved, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.used[question] = Answer{answer.Resolved, date}
	return answer.Resolved, nil
}

// unchanged is false for pages that this process cannot reach. resolve.py then looks with the lane's own settings.
func unchanged(ctx context.Context, pages map[string]string) bool {
	if len(pages) == 0 || slices.Contains(slices.Collect(maps.Values(pages)), "") {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for url, then := range pages {
		group.Go(func() error {
			now, err := fingerprint(ctx, url)
			if err == nil && now != then {
				return errors.New("it has changed")
			}
			return err
		})
	}
	return group.Wait() == nil
}

// fingerprint gives the same text as that of resolve_pages.py.
func fingerprint(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	request.Header = http.Header{
		"Accept":          {"application/vnd.pypi.simple.v1+json, text/html;q=0.1"},
		"Accept-Encoding": {"identity"},
		"Cache-Control":   {"max-age=0"},
		"User-Agent":      {"nightwheel"},
	}
	isFile := request.URL.Fragment == "file"
	if isFile {
		request.Header.Set("Accept", "*/*")
		request.Header.Set("Range", "bytes=0-0")
	}
	page, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer page.Body.Close()
	switch tag := page.Header.Get("ETag"); {
	case isFile && (page.StatusCode == http.StatusOK || page.StatusCode == http.StatusPartialContent):
		return fmt.Sprintf("served %s %s %s", tag, page.Header.Get("Last-Modified"), page.Header.Get("Content-Range")), nil
	case page.StatusCode == http.StatusNotFound:
		return "absent", nil
	case page.StatusCode != http.StatusOK:
		return "", errors.New(page.Status)
	case tag != "":
		return tag, nil
	}
	hash := sha256.New()
	_, err = io.Copy(hash, page.Body)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
