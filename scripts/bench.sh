#!/usr/bin/env bash
# Measures the built binary beside the floor: raw JSON-RPC over a pipe to the
# same small Go server. It prints figures and judges nothing.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
debian_tool jq jq
debian_tool hyperfine hyperfine
debian_tool /usr/bin/time time
build maka-mcp ./cmd/maka-mcp
build server ./scripts/bench/server
build floor ./scripts/bench/floor
cd "$work"

# compare TITLE RUNS BASE OURS prints both medians, their ratio, and our peak memory.
# The two take turns in short rounds, so that a busy spell slows both alike.
compare() {
  local rounds=() peak
  for _ in {1..5}; do rounds+=("$3" "$4"); done
  hyperfine -N --warmup 1 --runs $((($2 + 4) / 5)) --export-json times.json "${rounds[@]}" &>/dev/null
  # shellcheck disable=SC2086 # The command is split into words on purpose.
  peak=$(/usr/bin/time -f %M $4 2>&1 >/dev/null | tail -n 1)
  jq -r --arg title "$1" --argjson peak "$peak" '
    def median($side): [.results | to_entries[] | select(.key % 2 == $side) | .value.times[]] | sort | .[length / 2 | floor] * 1000;
    def tenths: . * 10 | round / 10;
    "\($title): \(median(1) | tenths) ms beside \(median(0) | tenths) ms, \(median(1) / median(0) * 100 | round / 100) times; peak \($peak * 1024 / 1e6 | tenths) MB"' times.json
}

maka-mcp add small --quiet -- server
compare "cold call, beside the floor" 300 "floor 1 server" "maka-mcp call small echo message=hello"
jq -nc 'range(10000) | {id: ., server: "small", tool: "echo", arguments: {message: "hello"}}' >calls.jsonl
compare "batch of 10,000 calls, beside the floor" 10 "floor 10000 server" "maka-mcp call --batch calls.jsonl"

# configs FOLDER FILES SERVERS writes files to validate. Each server has a reference and a finding.
configs() {
  mkdir "$1"
  jq -n --argjson n "$3" '{version: 3, mcpServers: ([range($n) | {key: "s\(.)", value: {
    command: "server", args: ["--port", "\(.)"], env: {A: "${env:PATH}", B: .}}}] | from_entries)}' >"$1.json"
  for ((i = 0; i < $2; i++)); do cp "$1.json" "$1/$i.json"; done
}
configs many 1000 5
configs hundred 1 100
configs thousand 1 1000
compare "validate 1,000 files of 5 servers, beside one" 10 "maka-mcp validate many/0.json" "maka-mcp validate $(echo many/*)"
compare "validate 1,000 servers, beside 100" 30 "maka-mcp validate hundred.json" "maka-mcp validate thousand.json"
