package container

import (
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestEachRunThatMountsASecretGetsTheMasksOnce(t *testing.T) {
	const masks = " --mount=type=secret,id=a,target=/m/a --mount=type=secret,id=b,target=/m/b"
	for dockerfile, want := range map[string]string{
		"RUN --mount=type=secret,id=K cat K":                                                             "RUN" + masks + " --mount=type=secret,id=K cat K",
		"run \\\r\n\t--mount=id=K,env=K,type=secret \\\r\n  true":                                        "run" + masks + " \\\r\n\t--mount=id=K,env=K,type=secret \\\r\n  true",
		"RUN --network=none --mount=type=secret --mount=type=secret x":                                   "RUN" + masks + " --network=none --mount=type=secret --mount=type=secret x",
		"RUN --mount=type=cache,target=/c make\n# RUN --mount=type=secret\nRUN echo --mount=type=secret": "",
	} {
		if want == "" {
			want = dockerfile
		}
		expect.Same(t, MountBeside(dockerfile, "/m/", []string{"a", "b"}), want)
	}
}
