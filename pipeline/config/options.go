package config

// Options are what one call asks for, from its flags and its env file.
type Options struct {
	Date      string   `env:"NIGHTWHEEL_DATE"`
	Lanes     []string `env:"NIGHTWHEEL_LANES"`
	Platforms []string `env:"NIGHTWHEEL_PLATFORMS"`
	Suites    []string `env:"NIGHTWHEEL_SUITES"`
	Tier      string   `env:"NIGHTWHEEL_TIER"`
	Local     bool     `env:"NIGHTWHEEL_LOCAL"`
	BuildOnly bool     `env:"NIGHTWHEEL_BUILD_ONLY"`
	// Ref is built in place of source.ref, and is never followed.
	Ref string `env:"NIGHTWHEEL_REF"`
	// Swap lists dependencies to replace, as NAME=REF.
	Swap       []string `env:"NIGHTWHEEL_SWAP"`
	ClearCache bool     `env:"NIGHTWHEEL_CLEAR_CACHE"`

	// These replace a key of the config.
	VersionFormat string `env:"NIGHTWHEEL_VERSION_FORMAT"`
	VersionBase   string `env:"NIGHTWHEEL_VERSION_BASE"`
	Channel       string `env:"NIGHTWHEEL_CHANNEL"`
	SiteURL       string `env:"NIGHTWHEEL_SITE_URL"`
	KeepDays      *int   `env:"NIGHTWHEEL_KEEP_DAYS, noinit"`
	Parallel      int    `env:"NIGHTWHEEL_PARALLEL"`

	CI CI
}

// CI is what GitHub Actions says about the run.
type CI struct {
	Ref        string `env:"GITHUB_REF"`
	Event      string `env:"GITHUB_EVENT_NAME"`
	Repository string `env:"GITHUB_REPOSITORY"`
	Server     string `env:"GITHUB_SERVER_URL"`
	RunID      string `env:"GITHUB_RUN_ID"`
}
