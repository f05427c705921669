# The repository variable REDRESS_GIT is the git URL that redress is built from.
name: redress
on: pull_request
permissions:
  contents: read
env:
  REDRESS_GIT: ${{ vars.REDRESS_GIT }}
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: git clone --depth 1 "$REDRESS_GIT" .git/redress
      - uses: ./.git/redress
        with:
          args: ""
      - run: redress triage --install --shard ${{ matrix.shard }}/4 --format json > "$RUNNER_TEMP/${{ matrix.shard }}.json"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/${{ matrix.shard }}.json
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - run: git clone --depth 1 "$REDRESS_GIT" redress-source
      - uses: ./redress-source
        with:
          args: ""
      - uses: actions/download-artifact@v4
        with:
          path: shards
          merge-multiple: true
      - run: redress merge --gate=all shards/*.json > run.json
      - if: ${{ !cancelled() }}
        run: redress comment run.json
        env:
          GITHUB_TOKEN: ${{ github.token }}
