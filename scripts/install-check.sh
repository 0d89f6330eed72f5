#!/usr/bin/env bash
# Installs the program outside the checkout, as its users would, and runs its main job from each:
# a release's archive, its Debian package, and a clone of the last commit.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
arch=$(go env GOARCH) version=1.2.3
DIST=$work/dist "$root/scripts/release.sh" $version "linux_$arch" &>"$work/release.log" || { cat "$work/release.log" && false; }
cd "$work/dist"
holds "the checksums match" sha256sum --check checksums.txt

mkdir ../archive
tar -xzf "maka-mcp_${version}_linux_$arch.tar.gz" -C ../archive
dpkg-deb --extract "maka-mcp_${version}_linux_$arch.deb" ../deb
git clone --quiet "file://$root" ../clone
(cd ../clone && GOBIN=$work/go-bin go install ./cmd/maka-mcp)
cd "$work"
rm -rf clone

# says TEXT COMMAND... checks all that a command prints, with no environment to lean on.
says() { [[ $(env -i "${@:2}") == "$1" ]]; }
for binary in archive deb/usr/bin go-bin; do
  holds "$binary calls a tool" says hello "$binary/maka-mcp" call @demo echo message=hello
done
holds "the archive knows its version" says "maka-mcp $version" archive/maka-mcp --version
holds "the archive's binary is static" bash -c 'go version -m archive/maka-mcp | grep -q CGO_ENABLED=0 && ! ldd archive/maka-mcp'
for page in archive/man/maka-mcp-call.1 deb/usr/share/man/man1/maka-mcp-call.1.gz; do
  holds "$page is the man page" zgrep -q 'Call a tool' "$page"
done
holds "the completions load" bash -c 'source archive/completions/maka-mcp.bash && complete -p maka-mcp && cmp archive/completions/maka-mcp.zsh deb/usr/share/zsh/vendor-completions/_maka-mcp'
finish install
