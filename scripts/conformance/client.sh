#!/usr/bin/env bash
# The "client" that the official suite starts: it uses whatever the server at $1
# offers, through maka-mcp's public commands. It is the same for every scenario.
set -euo pipefail
MAKA_MCP_HOME=$(mktemp -d)
export MAKA_MCP_HOME
trap 'rm -rf "$MAKA_MCP_HOME"' EXIT
context=${MCP_CONFORMANCE_CONTEXT:-'{}'}

protocol=legacy
[[ ${MCP_CONFORMANCE_PROTOCOL_VERSION:-} < 2026-07-28 ]] || protocol=auto
maka-mcp add suite "$1" --protocol $protocol --quiet

# The suite may name the calls. Otherwise each tool gets a sample of each argument that it requires.
maka-mcp tools suite --json | jq -c --argjson context "$context" '
  def sample: {number: 2, integer: 2, boolean: true, object: {}, array: []}[.type | strings] // "text";
  if $context.toolCalls then $context.toolCalls[] | {tool: .name, arguments}
  else .tools[] | .definition.inputSchema as $schema
    | {tool: .name, arguments: ([$schema.required[]? | {(.): ($schema.properties[.] | sample)}] | add // {})}
  end' >"$MAKA_MCP_HOME/calls"
# Some scenarios pass null where their own schema forbids it, to see that no header is sent.
maka-mcp call --batch "$MAKA_MCP_HOME/calls" suite --accept-defaults --no-validate

[[ $protocol == legacy ]] && exit
for uri in $(maka-mcp resources list suite --json | jq -r '.resources[]?.uri'); do
  maka-mcp resources read suite "$uri"
done
for prompt in $(maka-mcp prompts list suite --json | jq -r '.prompts[]?.name'); do
  maka-mcp prompts get suite "$prompt"
done
