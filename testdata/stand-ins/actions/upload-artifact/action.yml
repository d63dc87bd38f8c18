# Stands in for actions/upload-artifact. $GITHUB is the folder that plays GitHub's servers.
inputs:
  name: { default: "" }
  path: { default: "" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
      run: |
        mkdir -p "$GITHUB/artifacts"
        mkdir "$GITHUB/artifacts/$NAME"
        cp -R "$FOLDER/." "$GITHUB/artifacts/$NAME"
