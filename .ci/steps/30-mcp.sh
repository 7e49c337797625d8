#!/usr/bin/env bash
# The MCP proxy under the official conformance runner and the official Python client.
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT

echo '{}' >"$tools/package.json"
npm install --silent --no-audit --prefix "$tools" @modelcontextprotocol/conformance@0.1.16
python3 -m venv "$tools/python"
"$tools/python/bin/pip" install --quiet mcp==2.4.1

MCP_CONFORMANCE="$tools/node_modules/@modelcontextprotocol/conformance/dist/index.js" \
  MCP_PYTHON="$tools/python/bin/python" \
  deno test -A --no-check tests/ci/mcp_conformance_test.ts tests/ci/mcp_python_test.ts
