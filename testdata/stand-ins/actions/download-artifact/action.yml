# Stands in for actions/download-artifact. $GITHUB is the folder that plays GitHub's servers.
inputs:
  pattern: { default: "" }
  path: { default: "" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        PATTERN: ${{ inputs.pattern }}
        FOLDER: ${{ inputs.path }}
      run: |
        shopt -s nullglob
        eval "found=(\"\$GITHUB\"/artifacts/$PATTERN)"
        # One artifact alone gets no folder of its own.
        [ ${#found[@]} != 1 ] || found=("${found[0]}/.")
        mkdir -p "$FOLDER"
        [ ${#found[@]} = 0 ] || cp -R "${found[@]}" "$FOLDER"
