package adapter

import (
	"context"

	"github.com/Khan/genqlient/graphql"
)

// SourceLink is the address of a file of this very module, or empty unless Dagger loaded it from a git host.
// Dagger tells a module where it came from only in the source maps of its types.
func SourceLink(ctx context.Context) (string, error) {
	var answer struct {
		CurrentTypeDefs []struct {
			AsObject struct{ SourceMap struct{ URL string } }
		}
	}
	// The typed client would ask once for each of Dagger's own types.
	question := graphql.Request{Query: "{ currentTypeDefs { asObject { sourceMap { url } } } }"}
	err := dag.GraphQLClient().MakeRequest(ctx, &question, &graphql.Response{Data: &answer})
	for _, t := range answer.CurrentTypeDefs {
		if link := t.AsObject.SourceMap.URL; link != "" {
			return link, nil
		}
	}
	return "", err
}
