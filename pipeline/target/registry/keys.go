package registry

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/words"
)

// Keys are this type's own.
type Keys struct {
	// The repository, without a tag. Required.
	Image string `toml:"image" is:"repository"`
	// The account, if the registry needs a login.
	User string `toml:"user" is:"word"`
	// The secret that holds the token or password.
	Token string `toml:"token" is:"secret"`
	// The tags of each staged build, as templates. No two lanes may share a tag.
	Tags []string `toml:"tags"`
	// The tags that move on promotion, as templates.
	MovingTags []string `toml:"moving-tags"`
	// The lanes whose images it takes, as globs. Default: all.
	Lanes []string `toml:"lanes" is:"glob"`
}

// Defaults gives the keys before the config sets any.
func Defaults(config.Site, config.CI) *Keys { return &Keys{Tags: []string{"{version}-py{python}"}} }

var checkTemplate = config.Template(`[\w.+-]`, "version", "commit", "sha", "date", "variant", "python", "py", "lane")

// Complete checks the templates and the login.
func (k *Keys) Complete(t config.Table) {
	t.Require("image")
	t.Together("user", "token")
	k.Lanes = t.Get("lanes").Lanes(k.Lanes)
	for key, templates := range map[string][]string{"tags": k.Tags, "moving-tags": k.MovingTags} {
		for i, template := range templates {
			t.Get(key, strconv.Itoa(i)).Check(checkTemplate(template))
		}
	}
}

// Secrets names the token, if there is a login.
func (k *Keys) Secrets() []config.Secret { return []config.Secret{{Name: k.Token}} }

// Takes is whether the target takes a lane's image.
func (k *Keys) Takes(lane string) bool { return plan.Includes(k.Lanes, lane) }

// Vet refuses a tag that two lanes, or both kinds of run, would share.
func (k *Keys) Vet(t plan.Target, v plan.Vetting) {
	if len(k.MovingTags) > 0 && slices.Contains(t.Takes, config.Nightlies) && slices.Contains(t.Takes, config.Releases) {
		v.Refuse("moving-tags", "would move between nightlies and releases; give each of those a target of its own")
	}
	v.LogIn("", config.Registry{Image: k.Image, User: k.User, Token: k.Token})
	for _, lane := range plan.Tested(v.Lanes) {
		if !k.Takes(lane.Name) {
			continue
		}
		tags := k.ImageTags(slices.Concat(k.Tags, k.MovingTags), lane, v.Facts)
		if len(tags) == 0 {
			v.Refuse("tags", "give lane %s no tag", lane.Name)
			return
		}
		for _, tag := range tags {
			if owner := v.Claim(k.Image+":"+tag, lane); owner.Name != lane.Name {
				v.Refuse("", "lanes %s and %s would both be pushed as %s:%s; "+
					"put {lane} in the tag, or list one of them in lanes",
					owner.Name, lane.Name, k.Image, tag)
				return
			}
		}
	}
}

// Describe gives each lane's tags.
func (k *Keys) Describe(t plan.Target, p *plan.Plan) []plan.Field {
	fields := []plan.Field{{Label: t.Type, Text: k.Image}}
	for _, lane := range plan.Tested(p.Lanes) {
		if k.Takes(lane.Name) {
			own, moving := words.Commas(k.ImageTags(k.Tags, lane, p.Facts)...),
				words.Commas(k.ImageTags(k.MovingTags, lane, p.Facts)...)
			fields = append(fields, plan.Field{
				Label: "lane", Text: lane.Name + " as " + words.Commas(own, words.Prefixed("once promoted ", moving)),
			})
		}
	}
	return fields
}

const maxTagLength = 128

var notInTags = regexp.MustCompile(`[^\w.-]`)

// ImageTags fills in templates, and gives valid tags without repeats: + becomes -, for one.
func (*Keys) ImageTags(templates []string, lane plan.Lane, facts plan.Facts) []string {
	fill := strings.NewReplacer(
		"{version}", lane.Version,
		"{commit}", facts.Commit,
		"{sha}", version.ShortCommit(facts.Commit),
		"{date}", strings.ReplaceAll(facts.Date, "-", ""),
		"{variant}", lane.Variant,
		"{python}", lane.Python,
		"{py}", lane.Py(),
		"{lane}", lane.Name,
	)
	var tags []string
	for _, template := range templates {
		tag := strings.Trim(notInTags.ReplaceAllString(fill.Replace(template), "-"), ".-")
		if tag = tag[:min(len(tag), maxTagLength)]; tag != "" && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}
