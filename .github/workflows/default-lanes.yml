# The lab has no Ubuntu images, so the default lanes run here, on a stock engine.
name: Default lanes
on:
  push:
    branches: [main]
  pull_request:
  schedule: [{ cron: "43 4 * * 1" }]
  workflow_dispatch:
permissions:
  contents: read
concurrency:
  group: default-lanes-${{ github.ref }}
  cancel-in-progress: true
jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install Dagger
        run: action/install.sh
      - name: Make the sample a project with a release and no config
        run: |
          cp -R testdata/sample "$RUNNER_TEMP/sample"
          cd "$RUNNER_TEMP/sample"
          rm nightwheel.toml
          git init --quiet --initial-branch=main
          git add --all
          git -c user.name=test -c user.email=test@example.com commit --quiet --message="Add the sample"
          git tag v1.0.0
      - name: Run its nightly
        working-directory: ${{ runner.temp }}/sample
        run: dagger -m "$GITHUB_WORKSPACE" call nightly
