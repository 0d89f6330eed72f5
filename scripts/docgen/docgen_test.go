package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/maka-mcp/maka-mcp/internal/check"
	"github.com/maka-mcp/maka-mcp/internal/cli"
)

func TestReferenceIsUpToDate(t *testing.T) {
	if strings.ReplaceAll(check.Read(t, "../../docs/commands.md"), "\r", "") != reference(cli.Commands()) {
		t.Error("run: go run ./scripts/docgen > docs/commands.md")
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md", "../../CONTRIBUTING.md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(check.Read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ \W*` + strings.ReplaceAll(link[2], "-", `\W+`))
			check.Equal(t, page+" "+link[0], heading.MatchString(check.Read(t, target)), true)
		}
	}
}
