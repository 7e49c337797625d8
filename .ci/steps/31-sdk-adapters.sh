#!/usr/bin/env bash
# Installs the npm tarball beside the real SDKs, then checks the adapters under Node and Deno, the types and the docs.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export HEDDLE_BIN=${HEDDLE_BIN:-$PWD/dist/heddle}

npm pack --silent --pack-destination "$work"
cp tests/ci/sdks/*.mjs tests/clients/live_gate.mjs "$work"
(
  cd "$work"
  echo '{ "private": true, "type": "module" }' >package.json
  # Version 7 of `ai` needs Node 22, so Deno runs that one.
  npm install --no-audit --no-fund --loglevel error ./heddle-*.tgz \
    @openai/agents@0.20.0 ai@6.0.347 ai-7@npm:ai@7.1.21 zod@4.6.7 typescript@7.1.2
  node --test --test-reporter spec adapter_cases.mjs
  deno test -A --no-check adapter_cases.mjs
)
SDK_PROJECT=$work deno test -A --no-check tests/ci/sdk_examples_test.ts
