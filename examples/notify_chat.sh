#!/bin/sh
# Posts a notice of each new review to a chat's incoming webhook. It needs jq and curl.
#   "notify": ["/usr/local/bin/notify_chat.sh", "/etc/heddle/webhook-url"]
# The URL is a secret, so it is read from a file and stays out of the policy and the process list.
# The arguments are left out: a channel has more readers than the store, and keeps what the gate erases.
set -eu
body=$(jq -c '{text: ("\(.agent_id) asks to call \(.tool) (\(.rule)). "
  + (.link // "Look with `heddle gate review`, id \(.id)."))}')
printf 'url = "%s"\n' "$(cat "$1")" |
  curl --config - --fail --silent --max-time 20 --header 'content-type: application/json' --data "$body"
