#!/usr/bin/env bash
# Replays recordings of shuttle itself, which are kept beside the checkout and not in it.
vectors=${SHUTTLE_VECTORS:-../shared/vectors/shuttle}
if [ ! -d "$vectors" ]; then
  echo "skipped: there are no recordings in $vectors"
  exit 0
fi
SHUTTLE_VECTORS=$(cd "$vectors" && pwd) deno test -A --no-check tests/ci/shuttle_vectors_test.ts
