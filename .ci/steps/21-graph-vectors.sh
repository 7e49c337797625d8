#!/usr/bin/env bash
# Holds export and verify against what shuttle itself sent to quipu, in recordings kept beside the checkout.
vectors=${GRAPH_VECTORS:-../shared/vectors}
if [ ! -d "$vectors/quipu" ]; then
  echo "skipped: there are no recordings in $vectors"
  exit 0
fi
GRAPH_VECTORS=$(cd "$vectors" && pwd) deno test -A --no-check tests/ci/graph_vectors_test.ts
