package source

import (
	"net/http"
	"testing"

	"nightwheel/pipeline/sys/stall/stalltest"
)

func TestFetchFromAServerThatStalls(t *testing.T) {
	t.Parallel()
	fetch := func(t *testing.T, address string) error {
		_, err := Fetch(stalltest.Context(t), Remote{URL: address}, t.TempDir())
		return err
	}
	subtests := map[string]func(*testing.T){
		"before the handshake": func(t *testing.T) {
			address := "https://" + stalltest.Mute(t) + "/lib"
			stalltest.Want(t, fetch(t, address), address)
		},
		"in an answer": func(t *testing.T) {
			s := stalltest.InBody(t, newProject(t).on(serve(t, "")), func(r *http.Request) bool { return r.Method == http.MethodPost })
			stalltest.Want(t, fetch(t, s.URL), s.URL)
		},
	}
	for name, start := range map[string]string{"https": "https://ci:" + token + "@", "git": "git://"} {
		subtests["for a submodule's submodule over "+name] = func(t *testing.T) {
			p, log, place := newProject(t), newProject(t), stalltest.Mute(t)+"/fmt"
			log.addSubmodule("fmt", newProject(t), start+place)
			p.addSubmodule("third/log", log, log.on(".."))
			stalltest.Want(t, fetch(t, p.on(serve(t, ""))), name+"://"+place)
		}
	}
	stalltest.AtOnce(t, subtests)
}
