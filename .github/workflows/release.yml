# Builds every package, and makes a draft release of them. It publishes to no registry: see CONTRIBUTING.md.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      # `redress init` writes this into a project's CI.
      REDRESS_RELEASE: ${{ github.server_url }}/${{ github.repository }}#${{ github.ref_name }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: |
          rustup target add "$TARGET"
          python3 -m venv tools/.venv
          tools/.venv/bin/pip install --requirement packaging/requirements.txt
          . tools/.venv/bin/activate
          tools/package --target "$TARGET" --tag "$GITHUB_REF_NAME"
      - name: Get a verdict from each package
        run: |
          tools/.venv/bin/pip install target/packages/*.whl
          tools/.venv/bin/redress demo
          npx --yes ./target/packages/redress-[ld]*.tgz demo
          REDRESS_ARCHIVES="file://$PWD/target/packages" packaging/install.sh "$RUNNER_TEMP/installed"
          "$RUNNER_TEMP/installed/bin/redress" demo
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.target }}
          path: target/packages/*
  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write # To make the release.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: targets
      # Each target has its own copy of the npm launcher.
      - run: |
          mkdir packages
          find targets -type f -exec cp {} packages \;
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes packages/*
        env:
          GH_TOKEN: ${{ github.token }}
