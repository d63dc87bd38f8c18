package gcretry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/Khan/genqlient/graphql"

	"nightwheel/pipeline/sys/expect"
)

// collected is what Dagger 0.21.7 said.
const collected = "okm3zkkj6wkkg2wvzf8gp01f4: not found"

// ask makes one request of an engine that fails with these messages in turn, and then answers.
func ask(t *testing.T, failures ...string) (id string, requests int, err error) {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests++; requests <= len(failures) {
			fmt.Fprintf(w, `{"data": null, "errors": [{"message": %q}]}`, failures[requests-1])
		} else {
			fmt.Fprint(w, `{"data": {"id": "the file"}}`)
		}
	}))
	defer engine.Close()
	var answer struct{ ID string }
	err = Client{graphql.NewClient(engine.URL, engine.Client())}.
		MakeRequest(t.Context(), &graphql.Request{Query: "{ id }"}, &graphql.Response{Data: &answer})
	return answer.ID, requests, err
}

func TestARequestThatGarbageCollectionFailedIsRepeated(t *testing.T) {
	for _, failures := range [][]string{nil, {collected}, {collected, "load the mount: " + collected}} {
		id, requests, err := ask(t, failures...)
		expect.NoError(t, err)
		expect.Equal(t, "answer", id, "the file")
		expect.Equal(t, "requests", requests, len(failures)+1)
	}
}

func TestOtherFailuresAreNotRepeated(t *testing.T) {
	for _, failure := range []string{
		"exit code: 1",
		"sh: 1: hipcc: not found",
		"registry.example.com/team/image:okm3zkkj6wkkg2wvzf8gp01f4: not found",
	} {
		_, requests, err := ask(t, failure)
		expect.Error(t, err, failure)
		expect.Equal(t, "requests", requests, 1)
	}
}

func TestACopyThatStaysLostNamesTheRemedy(t *testing.T) {
	_, requests, err := ask(t, collected, collected, collected)
	expect.Error(t, err, collected, "local-cache prune")
	expect.Equal(t, "requests", requests, tries)
}
