# Runs the pull request's code, so it has no right to write. redress-comment.yml posts its result.
# The set-up is that of the job `check` in .github/workflows/ci.yml.
# Left out `token`, which needs secrets.BOT.
# Left out the step `Fetch the licence`, which needs secrets.LICENCE.
# Left out the step `./register`, which needs steps.licence.
# Left out the step `Ship`, which deploys.
# Left out `credentials`, which needs secrets.REGISTRY.
# Left out `SENTRY_DSN`, which needs secrets.SENTRY_DSN.
name: redress
on: pull_request
permissions:
  contents: read
concurrency:
  group: redress-${{ github.event.pull_request.number }}
  cancel-in-progress: true
env:
  SHOP_MODE: test
jobs:
  triage:
    strategy:
      matrix:
        include:
          - os: ubuntu-24.04
            python: "3.12"
    runs-on: "${{ matrix.os }}"
    container:
      image: "python:3.12"
    services:
      db:
        image: "postgres:17"
        env:
          POSTGRES_PASSWORD: redress
    defaults:
      run:
        working-directory: api
    steps:
      - name: Install git
        shell: sh
        working-directory: "."
        run: |
          if ! command -v git || ! command -v curl; then
            apk add git curl tar || dnf install -y git tar || { apt-get update && apt-get install -y git curl; }
          fi
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          submodules: true
          fetch-depth: 0
          persist-credentials: false
      - name: Fetch redress
        shell: sh
        working-directory: .
        env:
          # Its repository, and a release's tag or a commit. A fork's pull request gets no variables, and uses what is in the quotes.
          REDRESS_GIT: ${{ vars.REDRESS_GIT || 'https://git.example/redress' }}
          REDRESS_REV: ${{ vars.REDRESS_REV || 'v1.0.0' }}
        # Inside .git, it is no part of the change.
        run: |
          git init --quiet .git/redress
          cd .git/redress
          git config remote.origin.url "${REDRESS_GIT:?is empty, so write it in this workflow}"
          git fetch --quiet --depth 1 origin "${REDRESS_REV:-HEAD}"
          git checkout --quiet FETCH_HEAD
      - name: Install redress
        uses: ./.git/redress # zizmor: ignore[self-repository] It is not of this repository.
        with:
          args: ""
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "${{ matrix.python }}"
      - run: pip install uv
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
      - name: "Triage, then review"
        env:
          DATABASE_URL: "postgres://postgres:redress@db/shop"
          REGION: eu
        run: |
          export GREETING='a: #b'
          uv run ./migrate
          uv run --extra db redress triage --gate=all --runner=pytest --format json > "$RUNNER_TEMP/run.json"
          uv run --extra db redress review --gate --runner=pytest --format json > "$RUNNER_TEMP/run.json"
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
