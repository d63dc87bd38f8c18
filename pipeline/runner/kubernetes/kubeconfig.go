package kubernetes

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// kubeconfig is as much of that file as a caller can use that has no other file and no helper program.
type kubeconfig struct {
	Current  string `yaml:"current-context"`
	Contexts []entry
	Clusters []entry
	Users    []entry
}

// entry is an item of any of the three lists.
type entry struct {
	Name    string
	Context struct{ Cluster, User, Namespace string }
	Cluster server
	User    login
}

type server struct {
	Server        string
	Name          string `yaml:"tls-server-name"`
	Proxy         string `yaml:"proxy-url"`
	Insecure      bool   `yaml:"insecure-skip-tls-verify"`
	Authority     data   `yaml:"certificate-authority-data"`
	AuthorityFile string `yaml:"certificate-authority"`
}

type login struct {
	Token           string
	Certificate     data   `yaml:"client-certificate-data"`
	Key             data   `yaml:"client-key-data"`
	TokenFile       string `yaml:"tokenFile"`
	CertificateFile string `yaml:"client-certificate"`
	KeyFile         string `yaml:"client-key"`
	As              string
	Exec            struct{ Command string }
	Provider        struct{ Name string } `yaml:"auth-provider"`
}

// data is written in base64.
type data []byte

func (d *data) UnmarshalText(text []byte) (err error) {
	*d, err = base64.StdEncoding.AppendDecode(nil, text)
	return err
}

func named(entries []entry, name string) entry {
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.Name == name }); i >= 0 {
		return entries[i]
	}
	return entry{}
}

// fromKubeconfig gives the API of the current context. It does not connect yet.
func fromKubeconfig(text string, keys Cluster) (_ *api, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the secret %s %w", keys.Kubeconfig, err)
		}
	}()
	var file kubeconfig
	// The parser's own error would quote the secret.
	if yaml.Unmarshal([]byte(text), &yaml.Node{}) != nil {
		return nil, errors.New("is not valid YAML; kubectl config view --kubeconfig FILE names the line")
	}
	if yaml.Unmarshal([]byte(text), &file) != nil || len(file.Clusters) == 0 {
		return nil, errors.New("is not a kubeconfig; " +
			"it must hold the file's text, not its path or its base64, as with --value file://$HOME/.kube/config")
	}
	if file.Current == "" && len(file.Contexts) == 1 {
		file.Current = file.Contexts[0].Name
	}
	context := named(file.Contexts, file.Current).Context
	server, login := named(file.Clusters, context.Cluster).Cluster, named(file.Users, context.User).User
	if server.Server == "" {
		return nil, errors.New("has no current context with a cluster; choose one with kubectl config use-context")
	}
	if err := login.usable(server); err != nil {
		return nil, err
	}
	transport, err := server.transport(login)
	if err != nil {
		return nil, err
	}
	return &api{
		client: &http.Client{Transport: transport}, server: strings.TrimSuffix(server.Server, "/"),
		token: strings.TrimSpace(login.Token), namespace: cmp.Or(keys.Namespace, context.Namespace, "default"),
	}, nil
}

func (l login) usable(s server) error {
	const wayRound = "give it the token of a service account instead, as docs/platforms.md shows"
	switch helper := cmp.Or(l.Exec.Command, l.Provider.Name); {
	case cmp.Or(s.AuthorityFile, l.CertificateFile, l.KeyFile) != "":
		return errors.New("points to other files, which the engine cannot see; " +
			"give it the output of kubectl config view --minify --flatten")
	case l.As != "":
		return errors.New("impersonates another user, which nightwheel does not; " + wayRound)
	case l.Token != "" || len(l.Certificate) > 0:
		return nil
	case helper != "":
		return fmt.Errorf("logs in through the program %s, which cannot run in the engine; %s", helper, wayRound)
	case l.TokenFile != "":
		return errors.New("takes its token from a file, which the engine cannot see; write it under token")
	}
	return errors.New("has neither a token nor a client certificate for its current context; " + wayRound)
}

// transport speaks HTTP/1, so that a request which is given up takes its connection along.
func (s server) transport(l login) (*http.Transport, error) {
	settings := &tls.Config{ServerName: s.Name, InsecureSkipVerify: s.Insecure}
	if len(s.Authority) > 0 {
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(s.Authority) {
			return nil, errors.New("has no certificate in certificate-authority-data; copy the file again")
		}
	}
	if len(l.Certificate) > 0 {
		pair, err := tls.X509KeyPair(l.Certificate, l.Key)
		if err != nil {
			return nil, fmt.Errorf("has a client certificate that cannot be used; copy the file again: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	transport := &http.Transport{TLSClientConfig: settings, Proxy: http.ProxyFromEnvironment}
	if s.Proxy != "" {
		transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(s.Proxy) }
	}
	return transport, nil
}
