#!/usr/bin/env bash
# Builds the archives and Debian packages of a release into dist/. It publishes nothing.
#
#   scripts/release.sh [VERSION [TARGET...]]
#
# VERSION is by default the last tag's, or 0.0.0 with the commit. A TARGET is like linux_amd64; by default all six are built.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$root"
VERSION=${1:-$(git describe --tags --dirty 2>/dev/null || echo "0.0.0-$(git describe --always --dirty)")}
export VERSION=${VERSION#v}
if [[ ! $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+[-+.0-9A-Za-z]*$ ]]; then
  echo "$VERSION is not a version like 1.2.3" >&2
  echo "usage: scripts/release.sh [VERSION [TARGET...]], with a TARGET like linux_amd64" >&2
  exit 2
fi
go_tool goreleaser 2.11.2 github.com/goreleaser/goreleaser/v2

trap 'rm -rf .extras; cleanup' EXIT
build docgen ./scripts/docgen
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct) docgen "$VERSION" .extras
gzip -9 --no-name --keep .extras/man/*.1
only=$(IFS=, && echo "${*:2}")
sed "${only:+s/targets: .*/targets: [$only]/}" .goreleaser.yaml >"$work/goreleaser.yaml"
echo "dist: ${DIST:-dist}" >>"$work/goreleaser.yaml"
goreleaser release --snapshot --clean --config "$work/goreleaser.yaml"
