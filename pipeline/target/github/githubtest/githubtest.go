// Package githubtest is one repository on a server that behaves as GitHub documents:
// git, Pages, and the releases' part of the REST API.
package githubtest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/git"
	"nightwheel/pipeline/target/github"
)

// The repository's path, and the folder in which Pages shows its gh-pages.
const (
	Path  = "/team/kern"
	Pages = "/pages"
	api   = "/api/v3/repos" + Path
	// pageSize is far below any that a client asks for.
	pageSize = 2
)

// Server is the handler. A test may use its fields while no request is under way.
type Server struct {
	Git      git.Repo
	Private  bool
	Releases []*Release
	Latest   string
	// Trouble may answer a request in the server's place. An upload that it answers with 502 is left half finished.
	Trouble func(http.ResponseWriter, *http.Request) (status int)

	token string
	mux   http.ServeMux
	mu    sync.Mutex
	ids   int64
}

// Release is one with its assets.
type Release struct {
	github.Release
	Target string  `json:"target_commitish,omitempty"`
	Assets []Asset `json:"-"`
}

// Asset is a file of a release.
type Asset struct {
	ID                  int64
	Name, State, Digest string
	content             []byte
}

// New gives an empty repository that opens to the token.
func New(t *testing.T, token string) *Server {
	s := &Server{Git: git.Repo{Dir: t.TempDir()}, token: token}
	for _, args := range [][]string{{"init", "--bare"}, {"config", "uploadpack.allowFilter", "true"}} {
		_, err := s.Git.Run(t.Context(), args...)
		expect.NoError(t, err)
	}
	program, _ := exec.LookPath("git")
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Root: Path + ".git",
		Env: []string{"GIT_PROJECT_ROOT=" + s.Git.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"},
	}
	s.mux.Handle(Path+".git/", backend)
	s.mux.HandleFunc("GET "+Pages+"/{path...}", s.page)
	s.mux.HandleFunc("GET "+Path+"/releases/download/{tag}/{name}", s.download)
	for pattern, answer := range map[string]func(http.ResponseWriter, *http.Request) (int, any){
		"GET " + api: func(http.ResponseWriter, *http.Request) (int, any) {
			return 200, map[string]bool{"private": s.Private}
		},
		"GET " + api + "/commits/tags/{tag...}":     s.commit,
		"DELETE " + api + "/git/refs/tags/{tag...}": s.deleteTag,
		"GET " + api + "/releases": func(w http.ResponseWriter, r *http.Request) (int, any) {
			return paged(w, r, s.Releases)
		},
		"POST " + api + "/releases":        s.create,
		"PATCH " + api + "/releases/{id}":  s.publish,
		"DELETE " + api + "/releases/{id}": s.deleteRelease,
		"GET " + api + "/releases/{id}/assets": func(w http.ResponseWriter, r *http.Request) (int, any) {
			return paged(w, r, s.find(r).Assets)
		},
		"DELETE " + api + "/releases/assets/{id}": s.deleteAsset,
		"POST /uploads/{id}":                      s.upload,
	} {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status, body := http.StatusUnauthorized, any(map[string]string{"message": "Bad credentials"})
			if trouble := s.trouble(w, r); trouble != 0 {
				status, body = trouble, map[string]string{"message": http.StatusText(trouble)}
			} else if r.Header.Get("Authorization") == "Bearer "+s.token {
				status, body = answer(w, r)
			}
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mux.ServeHTTP(w, r)
}

func (s *Server) trouble(w http.ResponseWriter, r *http.Request) (status int) {
	if s.Trouble != nil {
		status = s.Trouble(w, r)
	}
	if name := r.URL.Query().Get("name"); status == http.StatusBadGateway && name != "" {
		s.find(r).Assets = append(s.find(r).Assets, Asset{ID: s.newID(), Name: name, State: "starter"})
	}
	return status
}

// Shown lists the releases that are no drafts, each as its tag and its number of assets.
func (s *Server) Shown() (shown []string) {
	for _, release := range s.Releases {
		if !release.Draft {
			shown = append(shown, fmt.Sprint(release.Tag, " ", len(release.Assets)))
		}
	}
	return shown
}

func (s *Server) newID() int64 {
	s.ids++
	return s.ids
}

func (s *Server) find(r *http.Request) *Release {
	return s.Releases[slices.IndexFunc(s.Releases, func(release *Release) bool {
		return fmt.Sprint(release.ID) == r.PathValue("id")
	})]
}

func paged[T any](w http.ResponseWriter, r *http.Request, all []T) (int, any) {
	done, _ := strconv.Atoi(r.URL.Query().Get("page"))
	rest := all[min(len(all), done*pageSize):]
	if len(rest) > pageSize {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s>; rel="first", <http://%[1]s%[2]s?page=%d>; rel="next"`,
			r.Host, r.URL.Path, done+1))
	}
	return http.StatusOK, append([]T{}, rest[:min(len(rest), pageSize)]...)
}

func (s *Server) page(w http.ResponseWriter, r *http.Request) {
	path := r.PathValue("path")
	if strings.HasSuffix(path, "/") {
		path += "index.html"
	}
	if content, err := s.Git.Run(r.Context(), "cat-file", "blob", "gh-pages:"+path); err == nil {
		_, _ = io.WriteString(w, content)
	} else {
		http.NotFound(w, r)
	}
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	for _, release := range s.Releases {
		for _, a := range release.Assets {
			if !release.Draft && release.Tag == r.PathValue("tag") && a.Name == r.PathValue("name") {
				_, _ = w.Write(a.content)
				return
			}
		}
	}
	http.NotFound(w, r)
}

func (s *Server) commit(_ http.ResponseWriter, r *http.Request) (int, any) {
	hash, err := s.Git.Run(r.Context(), "rev-parse", "--verify", "refs/tags/"+r.PathValue("tag")+"^{commit}")
	if err != nil {
		return http.StatusUnprocessableEntity, nil
	}
	return http.StatusOK, map[string]string{"sha": hash}
}

func (s *Server) deleteTag(_ http.ResponseWriter, r *http.Request) (int, any) {
	if _, err := s.Git.Run(r.Context(), "tag", "--delete", r.PathValue("tag")); err != nil {
		return http.StatusUnprocessableEntity, nil
	}
	return http.StatusNoContent, nil
}

func (s *Server) create(_ http.ResponseWriter, r *http.Request) (int, any) {
	release := &Release{}
	_ = json.NewDecoder(r.Body).Decode(release)
	if _, absent := s.Git.Run(r.Context(), "rev-parse", "--verify", release.Target); release.Target != "" &&
		absent != nil {
		return http.StatusUnprocessableEntity, map[string]string{"message": "target_commitish is invalid"}
	}
	release.ID = s.newID()
	release.UploadURL = fmt.Sprintf("http://%s/uploads/%d{?name,label}", r.Host, release.ID)
	s.Releases = append(s.Releases, release)
	return http.StatusCreated, release
}

func (s *Server) publish(_ http.ResponseWriter, r *http.Request) (int, any) {
	release := s.find(r)
	change := struct {
		*Release
		MakeLatest string `json:"make_latest"`
	}{Release: release}
	_ = json.NewDecoder(r.Body).Decode(&change)
	if _, absent := s.Git.Run(r.Context(), "rev-parse", "--verify", "refs/tags/"+release.Tag); absent != nil {
		if _, err := s.Git.Run(r.Context(), "tag", release.Tag, release.Target); err != nil {
			release.Draft = true
			return http.StatusUnprocessableEntity, map[string]string{"message": "target_commitish is invalid"}
		}
	}
	if change.MakeLatest != "false" && !release.Prerelease && !release.Draft {
		s.Latest = release.Tag
	}
	return http.StatusOK, release
}

func (s *Server) deleteRelease(_ http.ResponseWriter, r *http.Request) (int, any) {
	gone := s.find(r)
	s.Releases = slices.DeleteFunc(s.Releases, func(release *Release) bool { return release == gone })
	return http.StatusNoContent, nil
}

func (s *Server) deleteAsset(_ http.ResponseWriter, r *http.Request) (int, any) {
	for _, release := range s.Releases {
		release.Assets = slices.DeleteFunc(release.Assets, func(a Asset) bool {
			return fmt.Sprint(a.ID) == r.PathValue("id")
		})
	}
	return http.StatusNoContent, nil
}

func (s *Server) upload(_ http.ResponseWriter, r *http.Request) (int, any) {
	release, name := s.find(r), strings.NewReplacer("!", ".", " ", ".").Replace(r.URL.Query().Get("name"))
	content, _ := io.ReadAll(r.Body)
	if r.ContentLength <= 0 || slices.ContainsFunc(release.Assets, func(a Asset) bool { return a.Name == name }) {
		return http.StatusUnprocessableEntity, map[string]any{
			"message": "Validation Failed",
			"errors":  []any{map[string]string{"field": "name", "code": "already_exists"}},
		}
	}
	a := Asset{s.newID(), name, "uploaded", fmt.Sprintf("sha256:%x", sha256.Sum256(content)), content}
	release.Assets = append(release.Assets, a)
	return http.StatusCreated, a
}
