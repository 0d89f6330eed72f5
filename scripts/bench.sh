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
build load ./scripts/bench/load
npm_tools bench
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

# megabytes PID FIELD prints a process's present (VmRSS) or peak (VmHWM) memory.
megabytes() { awk -v field="$2:" '$1 == field { printf "%.1f", $2 * 1024 / 1e6 }' "/proc/$1/status"; }

for i in {1..20}; do maka-mcp add "kept$i" --quiet --persistent -- server; done
start_daemon
maka-mcp test --quiet kept{1..20} >/dev/null
echo "daemon with 20 idle servers: $(megabytes "$daemon" VmRSS) MB"
compare "warm call, beside --version" 300 "maka-mcp --version" "maka-mcp call kept1 echo message=hello"
maka-mcp daemon stop --quiet

start_daemon
endpoint=$(maka-mcp daemon endpoint small)
MCP_KEY=$(jq -r '.headers["x-api-key"]' <<<"$endpoint")
export MCP_KEY
MCP_PROXY_API_KEY=$MCP_KEY serve_node "$(command -v mcp-proxy)" --server stream -- server
proxy=${started[-1]}
for _ in {1..5}; do # The first round warms both up.
  load -calls 10000 "$(jq -r .url <<<"$endpoint")" >>ours.jsonl
  load -calls 2500 "$url/mcp" >>theirs.jsonl
done
jq -rn --slurpfile ours ours.jsonl --slurpfile theirs theirs.jsonl --arg mine "$(megabytes "$daemon" VmHWM)" --arg its "$(megabytes "$proxy" VmHWM)" '
  def rate: if any(.failed + .wrong > 0) then error("calls failed") else .[1:] | map(.perSecond) | add / length | round end;
  "bridge with 16 clients, beside mcp-proxy: \($ours | rate) beside \($theirs | rate) calls a second, \(($ours | rate) / ($theirs | rate) * 10 | round / 10) times; peak \($mine) beside \($its) MB"'
kill "$proxy"
maka-mcp daemon stop --quiet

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
