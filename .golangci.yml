version: "2"
run:
  build-tags: [full, bench]
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, revive, unconvert]
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
