# Posts the verdicts, for forks too. It checks out none of the pull request, and only reads the other workflow's JSON.
name: redress comment
on: # zizmor: ignore[dangerous-triggers] No other event lets a fork's pull request get a comment.
  workflow_run:
    workflows: [redress]
    types: [completed]
permissions: {}
concurrency: redress-comment-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}
jobs:
  comment:
    if: github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    permissions:
      actions: read
      pull-requests: write
    steps:
      # <redress>
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: redress
          path: ${{ runner.temp }}/result
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - run: redress comment "$RUNNER_TEMP/result/run.json"
        env:
          GITHUB_TOKEN: ${{ github.token }}
