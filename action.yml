name: redress
description: Find out why tests fail, by experiment
branding:
  icon: check-circle
  color: red
inputs:
  args:
    description: The command and its options, split as a shell would. `&&` starts another. Leave it empty to only put redress on the PATH
    default: triage --gate=all --post-comment --format github && review --gate --post-comment --format github
  token:
    description: Posts the comment. With a read-only one, the verdicts go to the step summary
    default: ${{ github.token }}
  working-directory:
    description: Where to run
    default: .
runs:
  using: composite
  steps:
    - id: source
      shell: sh
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "hash=$(find Cargo.* src crates demo templates -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
    - id: kept
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/redress-tool
        key: redress-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}-${{ job.container.id && 'container' || 'host' }}
    - if: steps.kept.outputs.cache-hit != 'true'
      shell: sh
      run: sh "$GITHUB_ACTION_PATH/packaging/install.sh" "$RUNNER_TEMP/redress-tool"
    # Now, since the tests have not run yet, and a job that they turn red saves nothing at its end.
    - if: steps.kept.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/redress-tool
        key: ${{ steps.kept.outputs.cache-primary-key }}
    - shell: sh
      run: echo "$RUNNER_TEMP/redress-tool/bin" >> "$GITHUB_PATH" # zizmor: ignore[github-env] The folder is the runner's.
    - if: inputs.args != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        GITHUB_TOKEN: ${{ inputs.token }}
      # xargs honours quotes and expands nothing.
      run: |
        lines=$(xargs printf '%s\n' <<< "$ARGS")
        words=()
        while IFS= read -r word; do
          if [ "$word" = '&&' ]; then redress "${words[@]}"; words=(); else words+=("$word"); fi
        done <<< "$lines"
        redress "${words[@]}"
