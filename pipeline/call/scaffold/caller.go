package scaffold

import (
	"cmp"
	_ "embed"
	"io/fs"
	"slices"
	"strings"
	"text/template"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target/index"
)

var (
	//go:embed templates/caller.yml.tmpl
	callerText string
	// GitHub's expressions have the usual marks.
	callerTemplate = template.Must(template.New("caller").Delims("<<", ">>").Parse(callerText))
)

// Caller gives, by its path, the workflow that spreads a plan's config over jobs.
func Caller(checkout fs.FS, p *plan.Plan) (map[string]string, error) {
	path, err := freeWorkflow(checkout)
	if err != nil {
		return nil, err
	}
	general, publishing := p.SecretNames()
	secrets := map[string][]string{}
	for group, names := range map[string][]string{"general": general, "publishing": publishing} {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == ownToken })
		if len(names) > 0 {
			secrets[group] = names
		}
	}
	fields := map[string]any{
		"Secrets": secrets, "Config": p.Facts.ConfigPath, "RunsOn": "",
		"Permissions": permissions(p.Config), "TestRegistries": words.Commas(testRegistries(p.Config)...),
		"Trusted": p.PublishesWith(index.IdentitySecret), "Tags": cmp.Or(p.Config.Version.Tags, "v[0-9]*"),
		"Releases": slices.ContainsFunc(p.Config.Targets, func(t config.Target) bool {
			return slices.Contains(t.Takes, config.Releases)
		}),
		"Gates": slices.ContainsFunc(p.Config.Suites, func(s config.Suite) bool { return s.MaxRegression != "" }),
	}
	// To tell that a night is unchanged, the plan makes the lanes' images. The input takes one label.
	if labels := p.CommonRunner(); len(labels) == 1 {
		fields["RunsOn"] = labels[0]
	}
	var text strings.Builder
	err = callerTemplate.Execute(&text, fields)
	return map[string]string{path: text.String()}, err
}
