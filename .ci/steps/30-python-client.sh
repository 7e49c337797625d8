#!/usr/bin/env bash
# Builds the Python client's wheel, and checks the installed copy: on its own, with the real SDKs, and in the docs.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export HEDDLE_BIN=${HEDDLE_BIN:-$PWD/dist/heddle} PYTHONDONTWRITEBYTECODE=1 PIP_DISABLE_PIP_VERSION_CHECK=1

python3 -m venv "$work/venv"
bin=$work/venv/bin
"$bin/pip" wheel --quiet --no-deps --wheel-dir "$work" ./clients/python
wheel=$(echo "$work"/heddle_client-*.whl)
"$bin/pip" install --quiet "${wheel}[openai-agents,langgraph,pydantic-ai]" \
  openai-agents==0.30.0 langgraph==1.3.6 pydantic-ai-slim==2.85.0 pytest ruff==0.17.8 mypy==2.5.0

(
  cd clients/python
  "$bin/ruff" format --no-cache --check .
  "$bin/ruff" check --no-cache .
  "$bin/mypy" --cache-dir "$work/mypy"
)
"$bin/pytest" -q -p no:cacheprovider clients/python/tests
PYTHON=$bin/python deno test -A --no-check tests/ci/python_examples_test.ts
