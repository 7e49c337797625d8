#!/usr/bin/env bash
# Runs the fault drills with the tools that make them exact: strace to place each kill, and faketime to move the clock.
if ! command -v strace >/dev/null || ! command -v faketime >/dev/null; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq strace faketime >/dev/null
fi
HEDDLE_FAULTS_SEED=2 deno test -A --no-check --parallel tests/faults/{kill_gate,kill_workflow,clock}_test.ts
