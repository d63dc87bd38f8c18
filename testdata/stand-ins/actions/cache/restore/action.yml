# Stands in for actions/cache/restore. $GITHUB is the folder that plays GitHub's servers.
inputs:
  path: { default: "" }
  key: { default: "" }
  restore-keys: { default: "" }
outputs:
  cache-primary-key:
    value: ${{ inputs.key }}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        KEY: ${{ inputs.key }}
        RESTORE_KEYS: ${{ inputs.restore-keys }}
      run: |
        if [ -d "$GITHUB/caches/$RESTORE_KEYS" ]; then
          mkdir -p "$FOLDER"
          cp -R "$GITHUB/caches/$RESTORE_KEYS/." "$FOLDER"
        fi
