// Package gcretry repeats the requests that fail because the engine is collecting the garbage of its cache.
//
// When Dagger 0.21 is handed files that it has seen before, it takes its old copy, and only then claims it.
// A collection between the two deletes the copy, and the request fails before any step that needs it has begun.
package gcretry

import (
	"context"
	"fmt"
	"regexp"

	"github.com/Khan/genqlient/graphql"

	"nightwheel/pipeline/sys/retry"
)

// lostCopy is all that the engine says of it: the copy's random name.
var lostCopy = regexp.MustCompile(`(^|: )[a-z0-9]{25}: not found`)

// The second try makes a new copy, which is claimed from the start. But a request can take in several.
const tries = 3

// Client repeats those requests, and no others.
type Client struct{ graphql.Client }

// MakeRequest implements graphql.Client.
func (c Client) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) error {
	blank := *response
	return retry.Do(ctx, tries, func(int) error {
		*response = blank // a failure leaves its errors there, and drops the place for the data
		err := c.Client.MakeRequest(ctx, request, response)
		if err == nil || !lostCopy.MatchString(err.Error()) {
			return err
		}
		return retry.After(0, fmt.Errorf("the engine has lost files from its cache (%w): call again, "+
			"and if that fails too, run dagger core engine local-cache prune", err))
	})
}
