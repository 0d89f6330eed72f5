# scripts/release.sh runs this, once it has made the man pages and completions.
version: 2
project_name: maka-mcp

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - main: ./cmd/maka-mcp
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/maka-mcp/maka-mcp/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/*.md
      - {src: .extras/completions/*, dst: completions, strip_parent: true}
      - {src: .extras/man/*.1, dst: man, strip_parent: true}

nfpms:
  - formats: [deb]
    maintainer: The maka-mcp developers
    description: Manage, test and call Model Context Protocol servers
    section: utils
    contents:
      - {src: .extras/completions/maka-mcp.bash, dst: /usr/share/bash-completion/completions/maka-mcp}
      - {src: .extras/completions/maka-mcp.zsh, dst: /usr/share/zsh/vendor-completions/_maka-mcp}
      - {src: .extras/completions/maka-mcp.fish, dst: /usr/share/fish/vendor_completions.d/maka-mcp.fish}
      - {src: .extras/man/*.1.gz, dst: /usr/share/man/man1/}
      - {src: "*.md", dst: /usr/share/doc/maka-mcp/}
      - {src: docs/*.md, dst: /usr/share/doc/maka-mcp/docs/}

checksum:
  name_template: checksums.txt
