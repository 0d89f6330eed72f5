#!/usr/bin/env bash
# Runs the official conformance suite's client scenarios through the built binary.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
debian_tool jq jq
npm_tools conformance
build maka-mcp ./cmd/maka-mcp
cd "$work"

# scenario REVISION NAME counts a scenario as passed if it has checks, and none failed or warned.
scenario() {
  holds "$1 $2" jq -e 'map(select(.status == "FAILURE" or .status == "WARNING")) as $bad
    | if $bad == [] then any(.status == "SUCCESS") else $bad | halt_error end' "$1/$2"-20*/checks.json
}

for revision in 2025-11-25 2026-07-28; do
  NODE_OPTIONS="--import $root/scripts/interop/loopback.mjs" \
    conformance client --command "$root/scripts/conformance/client.sh" --requirements $revision --timeout 120000 -o $revision &>$revision.log || true
  for name in $(sed -n '/^client:/,/^$/s/^  - //p' "$npm/node_modules/@modelcontextprotocol/conformance/requirements/$revision.yaml"); do
    [[ $name == auth/* ]] || scenario $revision "$name"
  done
done
finish conformance
