package index

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"gopkg.in/macaroon.v2"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/words"
)

// token is what a PyPI token says of itself. PyPI looks at these limits only when it gets a file.
// Any other password has none.
type token struct {
	// secret is its name. Its value is not kept.
	secret string
	// issuer is set only if that is plainly not the index which it is meant for.
	issuer string
	// An upload must be within each of the scopes and periods.
	scopes  [][]string
	periods []period
}

type period struct{ from, until time.Time }

// night is the longest that a run is taken to last.
const night = 24 * time.Hour

// readToken takes the upload address, which is empty for PyPI.
func readToken(secret, value, upload string) token {
	t := token{secret: secret}
	encoded, prefixed := strings.CutPrefix(value, "pypi-")
	raw, err := macaroon.Base64Decode([]byte(encoded))
	var m macaroon.Macaroon
	if !prefixed || err != nil || m.UnmarshalBinary(raw) != nil {
		return t
	}
	if mixedUp(m.Location(), upload) {
		t.issuer = m.Location()
	}
	for _, caveat := range m.Caveats() {
		t.add(caveat.Id)
	}
	return t
}

// mixedUp knows only that TestPyPI's host is PyPI's after "test.".
// An address that is neither may be a proxy for one of them.
func mixedUp(issuer, upload string) bool {
	address, err := url.Parse(upload)
	if err != nil || upload == "" {
		return upload == "" && strings.HasPrefix(issuer, "test.")
	}
	host := strings.TrimPrefix(strings.ToLower(address.Hostname()), "upload.")
	return issuer == "test."+host || host == "test."+issuer
}

// add takes a caveat, which is a list that starts with its kind or, in older tokens, an object.
// Those that name an id, or that are unknown here, are left to the index.
func (t *token) add(caveat []byte) {
	const expiry, projectNames = "0", "1"
	var limits struct {
		Exp, Nbf    int64
		Permissions struct{ Projects []string }
	}
	var list []json.RawMessage
	var known bool
	switch {
	case json.Unmarshal(caveat, &list) != nil:
		known = json.Unmarshal(caveat, &limits) == nil
	case len(list) == 3 && string(list[0]) == expiry:
		known = json.Unmarshal(list[1], &limits.Exp) == nil && json.Unmarshal(list[2], &limits.Nbf) == nil
	case len(list) == 2 && string(list[0]) == projectNames:
		known = json.Unmarshal(list[1], &limits.Permissions.Projects) == nil
	}
	if known && limits.Exp != 0 {
		t.periods = append(t.periods, period{time.Unix(limits.Nbf, 0), time.Unix(limits.Exp, 0)})
	}
	if known && limits.Permissions.Projects != nil {
		t.scopes = append(t.scopes, limits.Permissions.Projects)
	}
}

// refusal says why the index would not take uploads of these projects with the token.
func (t token) refusal(now time.Time, projects ...string) error {
	if t.issuer != "" {
		return fmt.Errorf("the secret %s is a token of %s, and the target uploads elsewhere: "+
			"PyPI and TestPyPI each need their own, so change the token or the target's url",
			t.secret, t.issuer)
	}
	for _, p := range t.periods {
		if !now.Before(p.until) {
			return fmt.Errorf("the token in the secret %s expired at %s: "+
				"give one that outlasts the night, or get it after the tests and call publish --runs",
				t.secret, moment(p.until))
		}
		if p.from.Sub(now) > night {
			return fmt.Errorf("the token in the secret %s is not valid before %s: give another, or check this machine's clock",
				t.secret, moment(p.from))
		}
	}
	for _, project := range projects {
		if err := t.covers(project); err != nil {
			return err
		}
	}
	return nil
}

func (t token) covers(project string) error {
	name := wheel.Normalize(project)
	for _, scope := range t.scopes {
		if !slices.Contains(scope, name) {
			return fmt.Errorf("the token in the secret %s is for %s, not for %s: "+
				"give a token for that project, or one for the whole account if the project is new",
				t.secret, words.Few(5, scope), name)
		}
	}
	return nil
}

// doubts say what may yet stop the upload: the time, or one of the names that the wheels will probably have.
func (t token) doubts(now time.Time, projects ...string) (notes []string) {
	for _, p := range t.periods {
		if p.until.Sub(now) < night {
			notes = append(notes, fmt.Sprintf("the token in the secret %s expires at %s, and the upload must come before that",
				t.secret, moment(p.until)))
		}
	}
	for _, project := range projects {
		if err := t.covers(project); err != nil {
			notes = append(notes, "unless the build command names its wheels otherwise, "+err.Error())
		}
	}
	return notes
}

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }
