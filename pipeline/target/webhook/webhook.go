package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/retry"
)

const (
	tries = 3
	// patience bounds each try, and each pause between two.
	patience = 30 * time.Second
)

type hook struct {
	Keys
	address string
}

// Tell speaks of every release, since one has no state to change.
func (h hook) Tell(ctx context.Context, news history.News) (note string, _ error) {
	if !news.Release && h.When != "always" && news.Red() == news.WasRed && (h.When != "red" || !news.Red()) {
		return "no message, as the state has not changed", nil
	}
	body, err := json.Marshal(map[string]func(history.News) any{"slack": forSlack, "json": asJSON}[h.Format](news))
	if err != nil {
		return "", err
	}
	if err := retry.Do(ctx, tries, func(int) error { return h.post(ctx, body) }); err != nil {
		return "", fmt.Errorf("the message was not delivered: %w: check the address in the secret %s", err, h.Secret)
	}
	return "sent the message: " + news.Event(), nil
}

// post is one try, which asks for another if that may go better.
func (h hook) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.address, bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err)
	}
	request.Header.Set("Content-Type", "application/json")
	// A redirect would turn the message into a GET, whose 200 means nothing.
	client := http.Client{
		Timeout:       patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if failed, is := errors.AsType[*url.Error](err); is {
		return retry.After(time.Second, failed.Err) // without the address
	}
	defer response.Body.Close()
	if response.StatusCode < 300 {
		return nil
	}
	// Slack answers with one word. A longer text may quote a part of the address.
	said, _ := io.ReadAll(io.LimitReader(response.Body, 60))
	err = fmt.Errorf("the server answered %s", logtext.Line(response.Status+" "+oneWord.FindString(string(said)), 100))
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= 500 {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return retry.After(min(time.Duration(max(seconds, 1))*time.Second, patience), err)
	}
	return err
}

var oneWord = regexp.MustCompile(`^[a-z_]+$`)
