# Runs the pull request's code, so it has no right to write. redress-comment.yml posts its result.
# <notes>
name: redress
on: pull_request
permissions:
  contents: read
concurrency:
  group: redress-${{ github.event.pull_request.number }}
  cancel-in-progress: true
# <workflow>
jobs:
  triage:
    # <job>
    steps:
      # <checkout>
      # <redress>
      # <set-up>
      - name: Recall earlier results
        id: redress-results
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: |
            .redress/cache
            .redress/.gitignore
          key: redress-results-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: redress-results-
      # With plain --gate, a failure that is proved to be at the base too leaves the job green. Then drop the review,
      # which asks of a green suite whether its tests were made to agree with a bug.
      # <triage>
      - if: ${{ !cancelled() && steps.redress-results.outcome == 'success' }}
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: |
            .redress/cache
            .redress/.gitignore
          key: ${{ steps.redress-results.outputs.cache-primary-key }}
      - name: Show the verdicts
        if: ${{ !cancelled() }}
        shell: sh
        working-directory: .
        run: |
          # A run that could not start must not leave an older, green comment standing.
          [ -s "$RUNNER_TEMP/run.json" ] ||
            echo '{"schema_version": 1, "mode": "OBSERVED", "complete": false, "classifications": []}' > "$RUNNER_TEMP/run.json"
          redress render "$RUNNER_TEMP/run.json" --format github
          redress render "$RUNNER_TEMP/run.json" --format html > "$RUNNER_TEMP/run.html"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: redress
          path: ${{ runner.temp }}/run.*
