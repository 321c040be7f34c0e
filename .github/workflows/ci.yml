name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  PYTHON: python
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # PyTorch without CUDA

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run

  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: runner.os == 'Windows' # these machines have no graphics driver
        uses: ssciwr/setup-mesa-dist-win@v3
      - run: scripts/test --quiet

  oldest-libraries:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: scripts/setup bundle
      - run: |
          .venv/bin/uv venv "$RUNNER_TEMP/oldest"
          .venv/bin/uv pip install --python "$RUNNER_TEMP/oldest" --only-binary :all: --resolution lowest-direct -r pyproject.toml
          .venv/bin/uv pip install --python "$RUNNER_TEMP/oldest" .
      - run: .venv/bin/python scripts/check_install.py "$RUNNER_TEMP/oldest/bin/tore"

  bundle:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-22.04, macos-15, windows-2025] # a Linux bundle runs on systems no older than its builder
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: runner.os == 'Windows'
        uses: ssciwr/setup-mesa-dist-win@v3
      - run: scripts/bundle
      - run: tar -czf tore-studio.tar.gz -C dist tore-studio # an artifact alone would lose links and permissions
      - uses: actions/upload-artifact@v4
        with:
          name: tore-studio-${{ matrix.system }}
          path: tore-studio.tar.gz
