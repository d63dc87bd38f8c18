package oci

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"nightwheel/pipeline/sys/stall"
	"nightwheel/pipeline/sys/stall/stalltest"
)

func TestRegistryThatStallsBeforeTheHandshake(t *testing.T) {
	t.Parallel()
	host := stalltest.Mute(t)
	stalltest.Want(t, CheckRegistry(stalltest.Context(t), host+"/team/app", user, secret), "https://"+host)
}

func TestTokenServerThatStallsInItsAnswer(t *testing.T) {
	t.Parallel()
	tokens := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"token": `)
		w.(http.Flusher).Flush()
		<-t.Context().Done()
	}))
	t.Cleanup(tokens.Close)
	registry := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm=%q,service="registry"`, tokens.URL))
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(registry.Close)

	client := &http.Client{Transport: stall.Transport(registry.Client().Transport.(*http.Transport))}
	err := checkRegistry(stalltest.Context(t), client, registry.Listener.Addr().String()+"/team/app", user, secret)
	stalltest.Want(t, err, tokens.URL)
}
