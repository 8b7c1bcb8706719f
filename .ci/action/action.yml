name: disprove
description: Checks the C that a change can affect, and annotates each new failure.
inputs:
  path:
    description: The folder or file to check.
    default: .
  changed:
    description: The commit to compare with. With none, all the code is checked.
    default: ${{ github.event.pull_request.base.sha }}
  budget:
    description: Seconds for the whole check.
    default: "600"
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        "$GITHUB_ACTION_PATH/../../scripts/setup"
        cargo install --locked --path "$GITHUB_ACTION_PATH/../.."
    - shell: bash
      env:
        CHECKED_PATH: ${{ inputs.path }}
        CHANGED: ${{ inputs.changed }}
        BUDGET: ${{ inputs.budget }}
      run: |
        if [ -n "$CHANGED" ] && ! git rev-parse --verify --quiet --end-of-options "$CHANGED^{commit}"; then
          git fetch --depth 1 --end-of-options origin "$CHANGED"
          CHANGED=FETCH_HEAD
        fi
        disprove check "$CHECKED_PATH" --format github --budget "$BUDGET" ${CHANGED:+"--changed=$CHANGED"}
