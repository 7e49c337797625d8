name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The steps of .ci/run install Debian packages as root.
  everything:
    runs-on: ubuntu-24.04
    container: node:22-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0 # The upgrade test builds the last release.
      - name: Refuse a version that has no changelog section
        run: npx -y deno@2.9.6 task notes
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Install Rust, which builds the peers
        run: micromamba create -y -q -p /opt/rust -c conda-forge rust && echo /opt/rust/bin >> "$GITHUB_PATH"
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  # The real executable, so that a release is not the first to try it.
  executable:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - run: deno task package
      - run: deno task try:archive
