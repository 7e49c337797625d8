#!/usr/bin/env bash
# Runs the gate's and the workflows' tests again on PostgreSQL, then those that need several hosts or a server that fails.
if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || ! command -v openssl >/dev/null ||
  ! command -v faketime >/dev/null || [ ! -x /usr/sbin/pgbouncer ]; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq postgresql pgbouncer faketime openssl >/dev/null
fi
deno run -A tests/postgres_server.ts \
  deno test -A --no-check --parallel \
  gate tests/gate tests/policy tests/mcp tests/hooks tests/shuttle tests/join tests/clients tests/drill_test.ts \
  tests/ci/postgres tests/journal app/timeline
