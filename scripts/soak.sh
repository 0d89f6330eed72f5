#!/usr/bin/env bash
# Puts the daemon under load while its servers are killed, its config is edited
# and its clients vanish, and then tries hostile servers and disks. It needs Linux.
#
#   scripts/soak.sh [CALLS]     100,000 by default, and at least 10,000
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
debian_tool jq jq
build maka-mcp ./cmd/maka-mcp
build server ./scripts/bench/server
build load ./scripts/bench/load
cd "$work"
rounds=5 calls=$((${1:-100000} / 5))

maka-mcp add a --quiet --persistent -- "$work/bin/server"
maka-mcp add b --quiet -- "$work/bin/server"
start_daemon
use_endpoint
jq -nc 'range(500) | {id: ., tool: "echo", arguments: {message: "\(.)"}}' >batch.jsonl

# harm kills a server, edits its entry, which also clears its record of crashes, and kills a command in mid-batch.
harm() {
  local pid
  pid=$(maka-mcp daemon status --json | jq --arg id "$1" '.servers[] | select(.id == $id) | .pid // empty')
  [[ -z $pid ]] || kill -KILL "$pid" || true # The last edit may just have ended it.
  timeout --foreground --signal KILL 0.1 maka-mcp call --batch batch.jsonl a &>/dev/null || true
  maka-mcp edit "$1" --quiet --env "EDIT=$RANDOM"
}

# torment CALLS COUNTS ANSWERS harms each server in turn while the clients call, and a batch beside them.
# It goes by calls and not by the clock, or a slower machine would see a larger share of them cut off.
torment() {
  maka-mcp call --batch batch.jsonl --concurrency 4 a >"$3" 2>/dev/null &
  local batcher=$! ids=(a b) turn=0
  load -clients 64 -calls "$1" -vanish 200 -mark 1000 -tool mcp__a__echo,mcp__b__echo "$url" | while read -r line; do
    if [[ $line == mark ]]; then harm "${ids[turn++ % 2]}" </dev/null; else echo "$line" >>"$2"; fi
  done
  wait $batcher || true # Some of its calls may have been cut off.
}

# at_rest prints the daemon's peak megabytes, and its goroutines and descriptors once both servers are back and its workers have left.
at_rest() {
  await bash -c 'maka-mcp daemon status --json | jq -e "all(.servers[]; .state == \"connected\")"'
  sleep 1.2
  echo "[$(megabytes "$daemon" VmHWM), $(maka-mcp daemon status --json | jq .goroutines), $(find "/proc/$daemon/fd" -mindepth 1 | wc -l)]"
}

# A vanished client's session stays until it is swept or crowded out, so the table is filled first.
load -calls 2100 -vanish 1 -tool mcp__a__echo,mcp__b__echo "$url" >/dev/null
# The heap needs a few rounds to reach its working size, which a short run would mistake for a leak.
for _ in 1 2 3; do torment 2000 /dev/null /dev/null; done
for ((round = 1; round <= rounds; round++)); do
  torment $calls rounds.jsonl "answers-$round.jsonl"
  ((round == 1 || round == 2 || round == rounds)) && at_rest >>rest.jsonl
done
jq -sr 'def sum(f): map(f) | add; "      \(sum(.answered)) answered, \(sum(.failed)) failed, \(sum(.vanished)) abandoned, \(sum(.wrong)) wrong"' rounds.jsonl
echo "      [peak MB, goroutines, descriptors] after rounds 1, 2 and $rounds: $(jq -sc . rest.jsonl); restarts: $(maka-mcp daemon status --json | jq -c '[.servers[].restarts]')"
holds "both servers were harmed" jq -e --argjson n $rounds 'all(.servers[]; .restarts >= $n)' <(maka-mcp daemon status --json)
holds "every call had exactly one answer, its own" jq -se --argjson n $calls 'all(.wrong == 0 and .answered + .failed + .vanished == $n)' rounds.jsonl
holds "nearly all were answered by a server" jq -se '(map(.answered) | add) > 9 * (map(.failed) | add)' rounds.jsonl
holds "so were the commands' calls" jq -se --argjson n $rounds 'map(.id) == [range($n) | range(500)] and all(.error != null or .result.content[0].text == "\(.id)")' answers-*.jsonl
holds "memory, goroutines and descriptors level off" jq -se '.[2][0] < .[1][0] * 1.25 and .[2][1] <= .[1][1] + 5 and .[2][2] <= .[1][2] + 2' rest.jsonl

# Servers that flood a stream, alone and in the daemon.
maka-mcp add stderr --quiet --persistent -- sh -c 'yes flood >&2 & exec "$0"' "$work/bin/server"
maka-mcp add stdout --quiet --persistent -- sh -c 'yes flood | head -n 500000; exec "$0"' "$work/bin/server"
maka-mcp add endless --quiet --persistent -- cat /dev/zero
for way in --no-daemon --no-daemon=false; do
  expect 0 '.content[0].text == "hello"' call stderr echo message=hello $way
  expect 0 '.content[0].text == "hello"' call stdout echo message=hello $way
  expect 5 '.error.code == "too_large"' call endless echo $way
done
expect 0 '.content[0].text == "still here"' call a echo message="still here"
holds "the flood has not pushed the rest out of the log" bash -c 'maka-mcp daemon logs --lines 1000000 | grep -c "started.pid $0,"' "$daemon"
servers=$(pgrep --parent "$daemon" | paste -sd,)
expect 0 .stopped daemon stop
wait "$daemon"
holds "no process is left" bash -c '! pgrep --pgroup "$0" --runstates R,S,D && ! pgrep --full "^$1/bin/server"' "$servers" "$work"

# on_disk KIND ARGS... runs maka-mcp with a copy of our home that is full, or read-only, and fails if the config has changed.
on_disk() {
  unshare --map-root-user --mount bash -c '
    mount -t tmpfs -o size=1m none "$0/disk" && cp -r "$0/home/workspaces" "$0/disk" || exit 99
    if [[ $1 == full ]]; then cat /dev/zero >"$0/disk/filler" 2>/dev/null; else mount -o remount,ro "$0/disk" || exit 99; fi
    MAKA_MCP_HOME=$0/disk maka-mcp --json "${@:2}" >"$0/said"
    status=$?
    diff -r "$0/home/workspaces" "$0/disk/workspaces" && echo "$status $(jq -r ".error.code // .content[0].text" "$0/said")"' "$work" "$@"
}
gives() { [[ $(on_disk "${@:2}" | tee /dev/stderr) == "$1" ]]; }
mkdir disk
if unshare --map-root-user --mount mount -t tmpfs none disk 2>/dev/null; then
  for disk in full read-only; do
    holds "$disk disk: a call works" gives "0 hello" $disk call b echo message=hello
    holds "$disk disk: one that must be recorded is refused" gives "3 storage" $disk call b echo message=hello --ledger disk/calls.jsonl
    holds "$disk disk: so is one that needs the daemon" gives "3 storage" $disk call a echo message=hello
    holds "$disk disk: add loses nothing" gives "3 storage" $disk add c -- server
    holds "$disk disk: nor does install" gives "3 storage" $disk install memory --no-test
    holds "$disk disk: nor does lock" gives "3 storage" $disk lock b
  done
else
  echo "skip  full and read-only disks: this machine allows no mount namespace"
fi
finish soak
