package git

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"slices"
)

// Config returns an environment that overrides git's settings, with nothing in argv or on disk.
func Config(values map[string]string) []string {
	env := []string{fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(values))}
	for i, key := range slices.Sorted(maps.Keys(values)) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key))
		env = append(env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, values[key]))
	}
	return env
}

// Auth returns an environment that sends HTTP basic authentication with every request, for commands that
// speak to one server. It refuses redirects, since git would take the header along to the new host.
func Auth(user, token string) []string {
	return Config(map[string]string{
		"http.extraHeader":     "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+token)),
		"http.followRedirects": "false",
	})
}

// credentialHelper answers git's question for a password from the environment.
const credentialHelper = `!printf 'username=%s\npassword=%s\n' "$GIT_AUTH_USER" "$GIT_AUTH_TOKEN" #`

// HostAuth is Auth for commands that submodules and redirects can lead anywhere: only the scheme, host and
// port of server get the token, and only when they ask.
func HostAuth(server *url.URL, user, token string) []string {
	key := fmt.Sprintf("credential.%s://%s.helper", server.Scheme, server.Host)
	return append(Config(map[string]string{key: credentialHelper}), "GIT_AUTH_USER="+user, "GIT_AUTH_TOKEN="+token)
}
