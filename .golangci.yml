version: "2"
run:
  build-tags: [full, bench]
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, revive, unconvert]
  settings:
    depguard:
      rules:
        engine:
          files: ["**/pipeline/**", "**/images/**", "!**/pipeline/sys/adapter/**"]
          deny:
            - pkg: nightwheel/internal/dagger
              desc: it panics outside an engine, so no unit test could reach this package; use pipeline/sys/container
            - pkg: nightwheel/pipeline/sys/adapter
              desc: it imports the generated client; use pipeline/sys/container
        plumbing:
          files: ["**/pipeline/sys/**"]
          list-mode: lax
          # The rule above keeps the generated client to the adapter.
          allow: [nightwheel/pipeline/sys/, nightwheel/internal/dagger]
          deny:
            - pkg: nightwheel/
              desc: plumbing knows nothing of nights; take plain values, or move the code out of pipeline/sys
        gate:
          files: ["**/pipeline/gate/**", "!$test"]
          allow: [cmp$, fmt$, slices$, strings$, nightwheel/pipeline/record/inventory$, nightwheel/pipeline/plan$, maps$, regexp$, nightwheel/pipeline/record/gpucode$, nightwheel/pipeline/config$, nightwheel/pipeline/history$, nightwheel/pipeline/history/metric$, nightwheel/pipeline/record$, nightwheel/pipeline/target/site$, nightwheel/pipeline/sys/lists$, nightwheel/pipeline/sys/words$]
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
