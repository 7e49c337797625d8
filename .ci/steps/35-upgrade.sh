#!/usr/bin/env bash
# Builds the last release from this repository's history, and opens what it writes with the present program.
if ! command -v strace >/dev/null; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq strace >/dev/null
fi
RELEASE=400f53d
release=$(mktemp -d)
trap 'rm -rf "$release"' EXIT
git archive "$RELEASE" | tar -x -C "$release"
(cd "$release" && deno task --quiet build)
export HEDDLE_RELEASED_BIN=$release/dist/heddle
deno test -A --no-check tests/ci/upgrade_test.ts
deno run -A tests/postgres_server.ts deno test -A --no-check tests/ci/upgrade_test.ts
