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
          files: ["**/pipeline/**", "**/images/**", "!**/pipeline/adapter/**"]
          deny:
            - pkg: nightwheel/internal/dagger
              desc: it panics outside an engine, so no unit test could reach this package; use pipeline/container
            - pkg: nightwheel/pipeline/adapter
              desc: it imports the generated client; use pipeline/container
        gate:
          files: ["**/pipeline/gate/**", "!$test"]
          allow: [cmp$, fmt$, slices$, strings$, nightwheel/pipeline/inventory$, nightwheel/pipeline/plan$, nightwheel/pipeline/report$, nightwheel/pipeline/site$, nightwheel/pipeline/words$]
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
