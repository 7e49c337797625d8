name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # Deno can sign an executable for an Intel Mac only on a Mac.
  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - run: deno install --frozen
      - run: deno task compile --target aarch64-apple-darwin
      - run: deno task compile --target x86_64-apple-darwin
      - run: codesign --verify release/compiled/*/heddle
      - uses: actions/upload-artifact@v7
        with:
          name: macos
          path: release/compiled
          if-no-files-found: error

  package:
    needs: macos
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - run: deno install --frozen
      - name: Refuse a tag that is not the version, or that has no changelog section
        run: mkdir release && deno task notes --tag "$GITHUB_REF_NAME" > release/notes.md
      - run: deno task check
      - run: deno task test
      - uses: actions/download-artifact@v7
        with:
          name: macos
          path: release/macos
      - run: deno task package --target all --compiled release/macos --repository "$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: |
            release/assets
            release/notes.md
          if-no-files-found: error

  try:
    needs: package
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: release
      - run: deno task try:archive --target ${{ matrix.target }}

  publish:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: assets/*
      - run: gh release create "$GITHUB_REF_NAME" assets/* --verify-tag --notes-file notes.md
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
