package wire

import (
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maka-mcp/maka-mcp/internal/jsontree"
)

// mergeMeta adds a caller's _meta to ours. What describes this hop stays ours,
// except that a modern request declares its caller's capabilities.
func mergeMeta(ours mcp.Meta, theirs json.RawMessage) {
	tree, _ := jsontree.Parse(theirs) // What is no object has no members.
	for _, member := range tree.Members() {
		_, taken := ours[member.Key]
		if taken && member.Key == mcp.MetaKeyClientCapabilities || !taken && !strings.HasPrefix(member.Key, "io.modelcontextprotocol/") {
			ours[member.Key] = json.RawMessage(member.JSON())
		}
	}
}
