#!/usr/bin/env bash
# Checks each bundled template against its real package: downloads it, and then
# installs it with dummy credentials in a network namespace that has no way out.
# It is not part of CI, since the packages are large. It needs Linux.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
debian_tool jq jq
node_tool
build maka-mcp ./cmd/maka-mcp
cd "$work"
export npm_config_cache=$work/npm-cache npm_config_ignore_scripts=true MAKA_MCP_SECRET_KEY=only-for-dummy-credentials
echo '{"installed": {"client_id": "dummy", "client_secret": "dummy", "redirect_uris": ["http://localhost"]}}' >client.json

maka-mcp catalog --json | jq -c '.entries[] | select(.server.command == "npx")' >entries.jsonl
while read -r -u 3 entry; do
  id=$(jq -r .id <<<"$entry") package=$(jq -r '.server.args[1]' <<<"$entry")
  if jq -e '.platforms | . != null and index("linux") == null' <<<"$entry" >/dev/null; then
    echo "skip  $id: not for Linux"
  elif ! npx -y --package "$package" -c true &>download.log; then # This runs nothing of the package.
    echo "skip  $id: cannot be downloaded ($(grep -m1 -o 'E[A-Z0-9]\{3,\}' download.log))"
  else
    mapfile -t values < <(jq -r '.parameters[] | select(.required) | "--set=\(.name)=\({directory: ".", file: "client.json"}[.path // ""] // "dummy-credential")"' <<<"$entry")
    HOME=$work npm_config_offline=true holds "$id" unshare --map-root-user --net maka-mcp install "$id" "${values[@]}"
    sed 's/^/      /; s/; next.*//' "$work/err"
  fi
done 3<entries.jsonl
finish templates
