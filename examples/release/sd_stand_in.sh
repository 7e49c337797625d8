#!/bin/sh
# Answers as seeds' `sd` would for one work item, which is done once the file tests-passed exists.
# With seeds installed, leave SHUTTLE_SD unset and close the seed with `sd close`.
if [ -e tests-passed ]; then
  echo '{"id": "sd-tests", "status": "closed", "outcome": "done"}'
else
  echo '{"id": "sd-tests", "status": "open"}'
fi
