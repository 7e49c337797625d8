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
for page in docs/*.md; do
  # mdBook would leave such a page out without a word.
  [ "$page" = docs/SUMMARY.md ] || grep -qF "(${page#docs/})" docs/SUMMARY.md || {
    echo "$page is not listed in docs/SUMMARY.md" >&2
    exit 1
  }
done
mdbook build --dest-dir "$tools/book"
deno test -A --no-check tests/ci/{compile,install,deploy,shells}_test.ts
