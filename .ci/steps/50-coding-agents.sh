#!/usr/bin/env bash
# Gates the real Claude Code, Codex, Gemini CLI, Copilot CLI and OpenCode, each driven offline by a scripted model.
hosts=$(mktemp -d)
trap 'rm -rf "$hosts"' EXIT
chmod 755 "$hosts" # One test runs a host as another OS user.
npm install --prefix "$hosts" --ignore-scripts --no-audit --no-fund --loglevel error \
  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 \
  @github/copilot@1.0.102 opencode-ai@1.19.5
# The install scripts only put these executables in place.
ln -sf "$hosts"/node_modules/@anthropic-ai/claude-code-*/claude "$hosts/node_modules/.bin/claude"
opencode=("$hosts"/node_modules/opencode-*/bin/opencode)
ln -sf "${opencode[-1]}" "$hosts/node_modules/.bin/opencode"
PATH="$hosts/node_modules/.bin:$PATH" deno test -A --no-check tests/ci/hosts_test.ts tests/ci/host_prompt_test.ts
