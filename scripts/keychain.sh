#!/usr/bin/env bash
# Tests the secret store against a real Secret Service: gnome-keyring, on a bus of its own.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
debian_tool jq jq
debian_tool dbus-run-session dbus
debian_tool gnome-keyring-daemon gnome-keyring
if [[ ${1:-} != --on-own-bus ]]; then
  mkdir -m 700 "$work/run"
  build maka-mcp ./cmd/maka-mcp
  env -u DISPLAY -u WAYLAND_DISPLAY -u MAKA_MCP_SECRET_KEY HOME="$work" XDG_DATA_HOME="$work/data" XDG_RUNTIME_DIR="$work/run" \
    dbus-run-session -- "$0" --on-own-bus 2>"$work/bus.log"
  exit
fi

# bus DESTINATION PATH METHOD ARGS...
bus() { dbus-send --session --print-reply --dest="$1" "${@:2}"; }

gnome-keyring-daemon --foreground --unlock --components=secrets < <(printf password) >/dev/null &
started+=($!)
is_up() { bus org.freedesktop.DBus / org.freedesktop.DBus.NameHasOwner string:org.freedesktop.secrets | grep -q true; }
await is_up

store=$MAKA_MCP_HOME/secrets.json
expect 0 .reference secret set token <<<canary-value
holds "the key is in the keychain" jq -e '.keySource == "keychain"' "$store"
holds "the value is in no file" test -z "$(grep -rl canary-value "$MAKA_MCP_HOME" "$XDG_DATA_HOME")"
# shellcheck disable=SC2016 # References are for maka-mcp to expand.
expect 0 .id add uses --env 'V=${secret:token}' -- sh -c 'test "$V" = canary-value && exec maka-mcp demo-server'
expect 0 .ok test uses

cp "$store" "$work/before"
bus org.freedesktop.secrets /org/freedesktop/secrets org.freedesktop.Secret.Service.Lock array:objpath:/org/freedesktop/secrets/collection/login >/dev/null
expect 3 '.error.code == "storage" and (.error.hint | contains("unlock"))' call uses echo message=x --timeout 30s
expect 3 '.error.hint | contains("unlock")' secret set other --timeout 30s <<<value
holds "the store is as it was" cmp "$store" "$work/before"
expect 0 '.servers[0].state == "disconnected"' list
expect 0 .content call @demo echo message=x
MAKA_MCP_HOME=$work/new expect 3 '.error.hint | contains("MAKA_MCP_SECRET_KEY")' secret set other --timeout 30s <<<value

DBUS_SESSION_BUS_ADDRESS=unix:path=$work/no-bus expect 3 '.error.message | contains("keychain")' secret list --timeout 30s
finish keychain
