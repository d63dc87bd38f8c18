// Package distconsts tells the Dagger engine where this installation keeps
// things. Dagger does not release its own, and ours keeps the engine inside
// the lab's folder.
package distconsts

// Home holds everything that the lab builds and stores.
const Home = "/var/cache/nightwheel-lab"

// Places.
const (
	DefaultEngineSockAddr            = "unix://" + Home + "/run/engine.sock"
	EngineDefaultStateDir            = Home + "/engine"
	EngineContainerBuiltinContentDir = Home + "/sdk"
	EngineCustomCACertsDir           = Home + "/no-extra-certificates"
	DaggerInitPath                   = Home + "/bin/init"
	RuncPath                         = "/usr/sbin/runc"
)

// Variables that name each SDK's runtime image. The lab has only Go's.
const (
	GoSDKManifestDigestEnvName         = "LAB_GO_SDK_DIGEST"
	PythonSDKManifestDigestEnvName     = "LAB_PYTHON_SDK_DIGEST"
	TypescriptSDKManifestDigestEnvName = "LAB_TYPESCRIPT_SDK_DIGEST"
)

// Names.
const (
	AlpineImage          = "debian:12" // the default for terminals; the lab has no Alpine
	EngineContainerName  = "nightwheel-lab"
	OCIVersionAnnotation = "org.opencontainers.image.version"
)
