# The repository variables REDRESS_GIT and REDRESS_REV are the git URL of redress and a release's tag.
name: redress
on: pull_request
permissions:
  contents: read
env:
  REDRESS_GIT: ${{ vars.REDRESS_GIT }}
  REDRESS_REV: ${{ vars.REDRESS_REV }}
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: git clone --depth 1 ${REDRESS_REV:+--branch "$REDRESS_REV"} "$REDRESS_GIT" .git/redress
      - uses: ./.git/redress # zizmor: ignore[self-repository] It is not of this repository.
        with:
          args: ""
      - run: redress triage --install --shard ${{ matrix.shard }}/4 --format json > "$RUNNER_TEMP/${{ matrix.shard }}.json"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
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
      - run: git clone --depth 1 ${REDRESS_REV:+--branch "$REDRESS_REV"} "$REDRESS_GIT" redress-source
      - uses: ./redress-source # zizmor: ignore[self-repository] It is not of this repository.
        with:
          args: ""
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: shards
          merge-multiple: true
      - run: redress merge --gate=all shards/*.json > run.json
      - if: ${{ !cancelled() }}
        run: redress comment run.json
        env:
          GITHUB_TOKEN: ${{ github.token }}
