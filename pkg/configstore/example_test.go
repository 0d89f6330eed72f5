package configstore_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/maka-mcp/maka-mcp/pkg/configstore"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store := &configstore.Store{Path: filepath.Join(dir, "mcp.json")}

	err := store.Upsert(context.Background(), configstore.Server{ID: "files", Command: "files-server", Args: []string{"~/notes"}})
	if err != nil {
		fmt.Println(err)
		return
	}
	text, _ := os.ReadFile(store.Path)
	fmt.Print(string(text))
	// Output:
	// {
	//   "version": 3,
	//   "mcpServers": {
	//     "files": {
	//       "enabled": true,
	//       "command": "files-server",
	//       "args": ["~/notes"],
	//       "protocol": "legacy"
	//     }
	//   }
	// }
}
