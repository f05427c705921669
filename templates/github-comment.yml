# Posts the verdicts, for forks too. It checks nothing out, and only reads the other workflow's JSON.
name: redress comment
on:
  workflow_run:
    workflows: [redress]
    types: [completed]
permissions:
  actions: read
  pull-requests: write
concurrency: redress-comment-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}
jobs:
  comment:
    if: github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    steps:
      - id: built
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/redress
          key: redress-${{ runner.os }}-${{ runner.arch }}-${{ vars.REDRESS_GIT }}-${{ vars.REDRESS_REV }}
      - if: steps.built.outputs.cache-hit != 'true'
        env:
          REDRESS_GIT: ${{ vars.REDRESS_GIT }}
          REDRESS_REV: ${{ vars.REDRESS_REV }}
        run: cargo install --locked --git "$REDRESS_GIT" ${REDRESS_REV:+--rev "$REDRESS_REV"} redress
      - uses: actions/download-artifact@v4
        with:
          name: redress
          path: ${{ runner.temp }}/result
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - run: redress comment "$RUNNER_TEMP/result/run.json"
        env:
          GITHUB_TOKEN: ${{ github.token }}
