// Package webhook is the target that tells people how a night ended.
package webhook

import (
	"errors"
	"net/url"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/target"
)

// Keys are those of a webhook.
type Keys struct {
	// The secret that holds the webhook's address.
	Secret string `toml:"secret" is:"secret"`
	// The form of the message: `"slack"` or `"json"`.
	Format string `toml:"format" enum:"slack,json"`
	// When it speaks. `"change"` is at the first red night and at the recovery,
	// `"red"` adds every other red night, and `"always"` is every night.
	When string `toml:"when" enum:"change,red,always"`
}

// Defaults are for Slack.
func Defaults(config.Site, config.CI) *Keys {
	return &Keys{Secret: "WEBHOOK_URL", Format: "slack", When: "change"}
}

// Listens tells the plan that it takes no build.
func (*Keys) Listens() {}

// Complete has nothing to check.
func (*Keys) Complete(config.Table) {}

// Secrets names the address.
func (k *Keys) Secrets() []config.Secret { return []config.Secret{{Name: k.Secret}} }

// Vet refuses nothing.
func (*Keys) Vet(plan.Target, plan.Vetting) {}

// Describe says when it speaks.
func (k *Keys) Describe(t plan.Target, _ *plan.Plan) []plan.Field {
	when := map[string]string{
		"change": "the first red night and the recovery",
		"red":    "each red night and the recovery",
		"always": "each night",
	}
	return []plan.Field{{Label: t.Type, Text: k.Format + ", for " + when[k.When]}}
}

// Open gives the target. Its error does not quote the address.
func (k *Keys) Open(_ plan.Target, m target.Means) (target.Listener, error) {
	address := strings.TrimSpace(m.Secrets.Token(k.Secret))
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("the secret " + k.Secret + " is no web address: " +
			"give it the webhook's whole URL, from https:// on")
	}
	return hook{*k, address}, nil
}
