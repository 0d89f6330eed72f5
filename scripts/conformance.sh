#!/usr/bin/env bash
# Runs the official conformance suite's client scenarios through the built binary.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
debian_tool jq jq
debian_tool curl curl
npm_tools conformance
build maka-mcp ./cmd/maka-mcp
cd "$work"

# scenario FOLDER NAME counts a scenario as passed if it has checks, and none failed or warned.
scenario() {
  holds "$1 $2" jq -e 'map(select(.status == "FAILURE" or .status == "WARNING")) as $bad
    | if $bad == [] then any(.status == "SUCCESS") else $bad | halt_error end' "$1/$2"-20*/checks.json
}

# suite FOLDER ARGS... leaves its verdicts in the folder.
suite() {
  NODE_OPTIONS="--import $root/scripts/interop/loopback.mjs" \
    conformance client --command "$root/scripts/conformance/client.sh" --timeout 120000 -o "$@" &>>suite.log || true
}

for revision in 2025-11-25 2026-07-28; do
  suite $revision --requirements $revision
  for name in $(sed -n '/^client:/,/^$/s/^  - //p' "$npm/node_modules/@modelcontextprotocol/conformance/requirements/$revision.yaml"); do
    scenario $revision "$name"
  done
done
for name in auth/client-credentials-basic auth/client-credentials-jwt; do
  GRANT=client_credentials suite extension --scenario $name
  scenario extension $name
done
finish conformance
