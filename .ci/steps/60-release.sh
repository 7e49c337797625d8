#!/usr/bin/env bash
# Lints the workflows and scripts, builds the book, and tries each install, shell and deployment example.
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
micromamba create -y -q -p "$tools/conda" -c conda-forge actionlint shellcheck mdbook
PATH="$PATH:$tools/conda/bin"
if ! hash tmux zsh fish systemd-analyze 2>/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends tmux zsh fish systemd >/dev/null
fi

deno task build:npm
actionlint
shellcheck install.sh dist/heddle dist/bin/heddle
mdbook build --dest-dir "$tools/book"
deno test -A --no-check tests/ci/{compile,install,deploy,shells}_test.ts
