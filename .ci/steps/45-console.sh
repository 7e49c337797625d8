#!/usr/bin/env bash
# Drives the console in Debian's Chromium, with a virtual authenticator, and checks each screen with axe.
if [ ! -x /usr/bin/chromium ]; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
deno test -A --no-check tests/ci/console_test.ts
