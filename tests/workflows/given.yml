name: CI
on: [push, pull_request]
env:
  SHOP_MODE: test
  SENTRY_DSN: ${{ secrets.SENTRY_DSN }}
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - run: tox -e lint
  check:
    needs: lint
    permissions: write-all
    strategy:
      matrix:
        os: [windows-latest, ubuntu-24.04]
        python: ["3.9", "3.12", "3.15-dev"]
    runs-on: ${{ matrix.os }}
    container:
      image: python:3.12
      credentials: { username: shop, password: "${{ secrets.REGISTRY }}" }
    services:
      db:
        image: postgres:17
        env:
          POSTGRES_PASSWORD: ${{ secrets.DB_PASSWORD }}
    defaults:
      run:
        working-directory: api
    steps:
      - uses: actions/checkout@v2
        with: { submodules: true, ref: main, token: "${{ secrets.BOT }}" }
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ matrix.python }}
      - name: Fetch the licence
        id: licence
        run: ./licence "$KEY"
        env:
          KEY: ${{ secrets.LICENCE }}
      - if: steps.licence.outputs.is-new
        run: ./register
      - run: pip install uv
      - run: uv run ruff check
      - if: runner.os == 'Windows'
        run: pytest -m windows
      - name: Test
        env:
          DATABASE_URL: postgres://postgres:${{ secrets.DB_PASSWORD }}@db/shop
          REGION: ${{ vars.REGION || 'eu' }}
        run: |
          export GREETING='a: #b'
          uv run ./migrate && uv run --extra db pytest -x
          uv run coverage report
      - name: Ship
        run: flyctl deploy
