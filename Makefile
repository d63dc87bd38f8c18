# Everything that needs an engine runs beside the lab's: see docs/architecture.md.
TOOLS := /var/cache/nightwheel-lab/tools
CALLERS_PATH := $(PATH)
export PATH := $(TOOLS)/bin:$(TOOLS)/linters/bin:$(PATH)

# The parts that make test-full or make bench runs. The default is all of them, and make parts lists them.
PARTS ?=

DAGGER := $(shell sed -n 's/.*"engineVersion": "\(.*\)".*/\1/p' dagger.json)

GO_TEST := lab/run go test -count=1 -parallel=2

# make gpu-check takes torch and pytest from PYTHON, and keeps its report and the tools' raw output in OUT.
PYTHON ?= python3
OUT ?= out/gpu-check
GPU_CHECK := e2e/gpucheck/gpu-check

.PHONY: demo test test-full gpu-check gpu-check-program bench parts lint generate lab-down tools

# The lab is only for a machine that has no Dagger of its own, in the module's version and with an engine that answers.
demo:
	@if dagger --silent core version 2>/dev/null | grep -qF "$(DAGGER)"; then testdata/demo.sh; else lab/run testdata/demo.sh; fi

test: tools
	$(GO_TEST) -timeout=60m ./...

test-full: tools
	go run ./e2e/parts test-full $(PARTS)

gpu-check: gpu-check-program
	@PATH="$(CALLERS_PATH)" $(GPU_CHECK) -python "$(PYTHON)" -out "$(OUT)"

# It is one static file, so that a box on which Go cannot build it can be given a copy.
gpu-check-program:
	@if ! command -v go >/dev/null || ! CGO_ENABLED=0 go build -buildvcs=false -o $(GPU_CHECK) \
		-ldflags "-s -X main.commit=$$(git describe --always --dirty 2>/dev/null)" ./e2e/gpucheck; then \
		echo "Go cannot build $(GPU_CHECK) here, so a copy is needed, which make $@ builds elsewhere" >&2; \
		test -x $(GPU_CHECK) && echo "the one that is there is used" >&2; \
	fi

bench: tools
	go run ./e2e/parts bench $(PARTS)

parts:
	@go run ./e2e/parts -list test-full
	@go run ./e2e/parts -list bench

# A cache that checkouts share gives findings under another's paths, where the linter may not see what exempts them.
lint: export GOLANGCI_LINT_CACHE = $(shell git rev-parse --absolute-git-dir)/golangci-lint
lint: tools
	@.ci/linters $(TOOLS)
	golangci-lint run ./...
	cd lab && golangci-lint run ./...
	go vet -tags=full,bench ./...
	git ls-files '*.sh' lab/run lab/tools lab/compilers lab/parts/run .ci testdata/stand-ins/gpu-smi | xargs shellcheck
	actionlint .github/workflows/*.yml pipeline/call/scaffold/templates/nightly.yml
	ruff check .
	ruff format --check .
	git ls-files '*.py' ':!**/tests/**' | xargs mypy

generate:
	lab/run .ci/generate
	go test ./pipeline/config -update

lab-down:
	lab/run --down

tools:
	@lab/tools
	@lab/compilers
