# Stands in for actions/cache/save. $GITHUB is the folder that plays GitHub's servers.
inputs:
  path: { default: "" }
  key: { default: "" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        KEY: ${{ inputs.key }}
      run: |
        # Only the newest key of a prefix is ever restored.
        kept=$GITHUB/caches/${KEY%/*}
        rm -rf "$kept"
        mkdir -p "$kept"
        cp -R "$FOLDER/." "$kept"
