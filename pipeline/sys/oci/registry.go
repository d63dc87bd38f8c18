// Package oci knows how container registries are named, and asks them about logins.
package oci

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"

	"nightwheel/pipeline/sys/stall"
)

// CheckRegistry proves that an account can push to a repository, by starting and cancelling an upload.
func CheckRegistry(ctx context.Context, image, user, token string) error {
	if user == "" {
		return nil // the engine's own login applies, which only a push can try
	}
	client := &http.Client{Transport: stall.Transport(http.DefaultTransport.(*http.Transport))}
	return checkRegistry(ctx, client, image, user, token)
}

func checkRegistry(ctx context.Context, transport *http.Client, image, user, token string) error {
	repo, err := repository(image)
	if err != nil {
		return fmt.Errorf("image %q: %w: write it as HOST/NAME in lower case", image, err)
	}
	client := &auth.Client{
		Client: transport, Cache: auth.NewCache(),
		Credential: auth.StaticCredential(repo.Host(), auth.Credential{Username: user, Password: token}),
	}
	ctx = auth.AppendRepositoryScope(ctx, repo, auth.ActionPull, auth.ActionPush)
	send := func(method, address string) (*http.Response, error) {
		request, err := http.NewRequestWithContext(ctx, method, address, nil)
		if err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		return response, response.Body.Close()
	}

	started, err := send(http.MethodPost, "https://"+repo.Host()+"/v2/"+repo.Repository+"/blobs/uploads/")
	if err == nil && started.StatusCode != http.StatusAccepted {
		err = errors.New(strings.ToLower(started.Status))
	}
	if err != nil {
		const advice = "check the image's name, the user and the token's rights"
		return stall.Blame(fmt.Errorf("%q cannot push to %s: %w: %s", user, image, err, advice))
	}
	// Some registries cannot cancel, and all drop an upload that was never finished.
	if upload, err := started.Location(); err == nil {
		_, _ = send(http.MethodDelete, upload.String())
	}
	return nil
}

const dockerHub = "docker.io"

// RegistryHost reads an image's name as docker does: one without a host is on Docker Hub.
func RegistryHost(image string) string {
	if host, _, ok := strings.Cut(image, "/"); ok && (strings.ContainsAny(host, ".:") || host == "localhost") {
		return host
	}
	return dockerHub
}

func repository(image string) (registry.Reference, error) {
	host := RegistryHost(image)
	name := strings.TrimPrefix(image, host+"/")
	if host == dockerHub && !strings.Contains(name, "/") {
		name = "library/" + name
	}
	return registry.ParseReference(host + "/" + name)
}
