# Stands in for actions/checkout. $GITHUB is the folder that plays GitHub's servers.
inputs:
  path: { default: "." }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        FOLDER: ${{ inputs.path }}
      run: |
        # act does not say which repository a reusable workflow is from, so the path decides.
        mkdir -p "$FOLDER"
        if [ "$FOLDER" != nightwheel ]; then
          git clone --quiet "$GITHUB/project" "$FOLDER"
          printf '%s\n' "$NIGHTWHEEL_SECRETS" >"$GITHUB/secrets-of-$GITHUB_JOB"
        else
          cp -R "$GITHUB/nightwheel/." "$FOLDER"
        fi
