// Package gcretry keeps a call alive while the engine sweeps its cache.
//
// When Dagger 0.21 is handed files that it has seen before, it takes its old copy, and only then claims it.
// A sweep between the two deletes the copy, and the request fails before any step that needs those files has begun.
package gcretry

import (
	"context"
	"fmt"
	"regexp"

	"github.com/Khan/genqlient/graphql"
)

// lostCopy is all that the engine says of it: the copy's random name.
var lostCopy = regexp.MustCompile(`(^|: )[a-z0-9]{25}: not found`)

// The second try makes a new copy, which is claimed from the start. But a request can take in several.
const tries = 3

// Client repeats the requests that a sweep has failed, and no others.
type Client struct{ graphql.Client }

// MakeRequest implements graphql.Client.
func (c Client) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) (err error) {
	blank := *response
	for range tries {
		*response = blank // a failure leaves its errors there, and drops the place for the data
		if err = c.Client.MakeRequest(ctx, request, response); err == nil || !lostCopy.MatchString(err.Error()) {
			return err
		}
	}
	return fmt.Errorf("the engine has lost files from its cache (%w): call again, and if that fails too, run dagger core engine local-cache prune", err)
}
